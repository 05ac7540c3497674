"""Deciding which target and execution each side gets."""

import contextlib
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_CANDIDATE, DEFAULT_FRAMEWORK, FRAMEWORKS
from speedstats.plan.config import Config
from speedstats.plan.options import Options, SideOptions
from speedstats.plan.workloads import Workload
from speedstats.plan.written_for import written_for
from speedstats.results.records import Execution
from speedstats.targets.spec import parse_spec


def resolve_sides(
    options: Options, config: Config, workloads: Mapping[str, Sequence[Workload]]
) -> dict[str, SideOptions]:
    """Return each side's options by role, baseline first. Every side has a target."""
    sides = _choose_targets(options, config, workloads)
    return {role: _expand_name(side, config) for role, side in sides.items()}


def named_sides(options: Options, config: Config) -> dict[str, SideOptions]:
    """Return what the options and the configuration say of each side, which may be no target."""
    given = {"baseline": options.baseline, "candidate": options.candidate}
    return {
        role: _expand_name(_with_default(side, getattr(config, role)), config)
        for role, side in given.items()
        if side
    }


def named_framework(side: SideOptions) -> str | None:
    """Return the framework that a side's options name, before anything is installed."""
    with contextlib.suppress(InputError):  # A bad target is reported when it is prepared.
        return side.framework or parse_spec(side.target or "").framework
    return None


def require_execution(role: str, execution: Execution | None, framework: str | None) -> None:
    """Raise unless the side's framework has this execution."""
    able = [each.name for each in FRAMEWORKS.values() if execution in each.executions]
    if able and framework not in able:
        pairs = [f"{e} with {each.name}" for each in FRAMEWORKS.values() for e in each.executions]
        raise InputError(
            f"The execution {execution} needs {' or '.join(able)}, and the {role} has "
            f"{framework or 'no framework'}. Use {', or '.join(pairs)}."
        )


def _choose_targets(
    options: Options, config: Config, workloads: Mapping[str, Sequence[Workload]]
) -> dict[str, SideOptions]:
    baseline, candidate = options.baseline, _with_default(options.candidate, config.candidate)
    usual = {role: _usual_target(own) for role, own in workloads.items()}
    if baseline is None:
        target = candidate.framework if candidate.target is None else candidate.target
        return {"candidate": replace(candidate, target=target or usual["candidate"])}
    baseline = _with_default(baseline, config.baseline)
    if baseline == candidate == SideOptions():
        if usual["baseline"] != DEFAULT_FRAMEWORK:
            raise InputError(
                "Nothing says what to compare. Add --baseline git:main --candidate . "
                "for your changes, or run speedstats init."
            )
        baseline = SideOptions(target=DEFAULT_FRAMEWORK)
        candidate = SideOptions(target=DEFAULT_CANDIDATE)
    sides = {}
    for role, side, other in (
        ("baseline", baseline, candidate),
        ("candidate", candidate, baseline),
    ):
        # A workload's own framework is what a port, or another runtime, is compared with.
        is_reference = role == "baseline" or side.workload
        theirs = named_framework(_expand_name(other, config))
        is_foreign = theirs and _is_foreign(theirs, written_for(workloads[role]), other.target)
        sides[role] = _fill(
            side, SideOptions() if is_reference and is_foreign else other, usual[role]
        )
    return sides


def _usual_target(workloads: Sequence[Workload]) -> str:
    if all(each.is_program for each in workloads):
        # A command or a test runs where the user's shell would run it.
        return shutil.which("python3") or sys.executable
    own = FRAMEWORKS[written_for(workloads) or DEFAULT_FRAMEWORK]
    return DEFAULT_FRAMEWORK if own.auto_detect else own.name


def _is_foreign(framework: str, own: str | None, target: str | None) -> bool:
    """Tell whether a workload that is written for `own` cannot run unchanged under a framework."""
    if own is None:
        return FRAMEWORKS[framework].runs_exports and target == framework
    return own != framework and not (
        FRAMEWORKS[own].auto_detect and FRAMEWORKS[framework].auto_detect
    )


def _with_default(side: SideOptions, default: str | None) -> SideOptions:
    return replace(side, target=default) if side.target is None else side


def _expand_name(side: SideOptions, config: Config) -> SideOptions:
    """Expand a target that the configuration defines. The side's own options take precedence."""
    if not (named := config.targets.get(side.target or "")):
        return side
    given = {each.name: value for each in fields(side) if (value := getattr(side, each.name))}
    return replace(
        replace(named, **given),
        target=named.target,
        env={**named.env, **side.env},
        params={**named.params, **side.params},
        packages=(*named.packages, *side.packages),
    )


def _fill(side: SideOptions, other: SideOptions, usual: str) -> SideOptions:
    """Give a side without a target the other side's target, or else the usual one."""
    if side.target is not None:
        return side
    if other.target is None:
        return replace(side, target=side.framework or other.framework or usual)
    return replace(side, target=other.target, framework=side.framework or other.framework)
