"""Deciding which target and execution each side gets."""

import shutil
import sys
from dataclasses import replace

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_CANDIDATE, DEFAULT_FRAMEWORK, FRAMEWORKS
from speedstats.plan.config import Config
from speedstats.plan.options import Options, SideOptions
from speedstats.results.records import Execution


def resolve_sides(
    options: Options, config: Config, *, needs_framework: bool = True
) -> dict[str, SideOptions]:
    """Return each side's options by role, baseline first. Every side has a target."""
    # A command or a test runs where the user's shell would run it.
    usual = DEFAULT_FRAMEWORK if needs_framework else shutil.which("python3") or sys.executable
    sides = _choose_targets(options, config, usual)
    return {role: _expand_name(side, config) for role, side in sides.items()}


def _choose_targets(options: Options, config: Config, usual: str) -> dict[str, SideOptions]:
    baseline, candidate = options.baseline, _with_default(options.candidate, config.candidate)
    if baseline is None:
        target = candidate.framework if candidate.target is None else candidate.target
        return {"candidate": replace(candidate, target=target or usual)}
    baseline = _with_default(baseline, config.baseline)
    if baseline == candidate == SideOptions():
        if usual != DEFAULT_FRAMEWORK:
            raise InputError(
                "Nothing says what to compare. Add --baseline git:main --candidate . "
                "for your changes, or run speedstats init."
            )
        baseline = SideOptions(target=DEFAULT_FRAMEWORK)
        candidate = SideOptions(target=DEFAULT_CANDIDATE)
    return {
        "baseline": _fill(baseline, candidate, usual),
        "candidate": _fill(candidate, baseline, usual),
    }


def _with_default(side: SideOptions, default: str | None) -> SideOptions:
    return replace(side, target=default) if side.target is None else side


def _expand_name(side: SideOptions, config: Config) -> SideOptions:
    """Expand a target that the configuration defines. The side's own options take precedence."""
    if not (named := config.targets.get(side.target or "")):
        return side
    return replace(
        named,
        env={**named.env, **side.env},
        execution=side.execution or named.execution,
        framework=side.framework or named.framework,
        injected_slowdown=side.injected_slowdown,
    )


def require_execution(role: str, execution: Execution | None, framework: str | None) -> None:
    """Raise unless the side's framework has this execution."""
    able = [each.name for each in FRAMEWORKS.values() if execution in each.executions]
    if able and framework not in able:
        pairs = [f"{e} with {each.name}" for each in FRAMEWORKS.values() for e in each.executions]
        raise InputError(
            f"The execution {execution} needs {' or '.join(able)}, and the {role} has "
            f"{framework or 'no framework'}. Use {', or '.join(pairs)}."
        )


def _fill(side: SideOptions, other: SideOptions, usual: str) -> SideOptions:
    """Give a side without a target the other side's target, or else the usual one."""
    if side.target is not None:
        return side
    if other.target is None:
        return replace(side, target=side.framework or other.framework or usual)
    return replace(side, target=other.target, framework=side.framework or other.framework)
