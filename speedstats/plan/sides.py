"""Which target and execution each side gets."""

from dataclasses import replace

from speedstats.core.errors import InputError
from speedstats.frameworks import DEFAULT_CANDIDATE, DEFAULT_FRAMEWORK, FRAMEWORKS
from speedstats.plan.config import Config
from speedstats.plan.options import Options, SideOptions
from speedstats.results.records import Execution


def resolve_sides(options: Options, config: Config) -> dict[str, SideOptions]:
    """By role, baseline first, each with a target."""
    return {role: _looked_up(side, config) for role, side in _chosen(options, config).items()}


def _chosen(options: Options, config: Config) -> dict[str, SideOptions]:
    baseline, candidate = options.baseline, _defaulted(options.candidate, config.candidate)
    if baseline is None:
        return {"candidate": replace(candidate, target=_named(candidate) or DEFAULT_FRAMEWORK)}
    baseline = _defaulted(baseline, config.baseline)
    if baseline == candidate == SideOptions():
        return {
            "baseline": SideOptions(target=DEFAULT_FRAMEWORK),
            "candidate": SideOptions(target=DEFAULT_CANDIDATE),
        }
    return {"baseline": _filled(baseline, candidate), "candidate": _filled(candidate, baseline)}


def _defaulted(side: SideOptions, default: str | None) -> SideOptions:
    return replace(side, target=default) if side.target is None else side


def _looked_up(side: SideOptions, config: Config) -> SideOptions:
    """A name from the configuration, under the options given for that side."""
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


def _filled(side: SideOptions, other: SideOptions) -> SideOptions:
    if side.target is not None:
        return side
    if other.target is None:
        return replace(side, target=_named(side) or _named(other) or DEFAULT_FRAMEWORK)
    return replace(side, target=other.target, framework=side.framework or other.framework)


def _named(side: SideOptions) -> str | None:
    return side.framework if side.target is None else side.target
