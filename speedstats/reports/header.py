"""The lines around the table: what was compared, and how it was measured."""

from collections import Counter
from collections.abc import Callable

from speedstats.core.redaction import MASK
from speedstats.core.text import counted, listed
from speedstats.method.stored_cases import is_stored
from speedstats.reports import quantities, sides
from speedstats.results.records import STATUS_METRIC, Measurement, Metric, Result, Side

_MOST_USED, _MOST_IGNORED = 40, 12
_METRIC_CHARACTERS = 150
_DIRECTIONS = {
    "known": "{} is better",
    "assumed": "{} is assumed to be better",
    "unknown": "direction unknown",
}


def title(result: Result) -> str:
    roles = sides.roles(result)
    if len(roles) == 1:
        return sides.build_text(result.candidate) if result.candidate else "One side"
    if not (result.baseline and result.candidate):
        return " vs ".join(
            f"{sides.build_text(side)} ({role})" if side else role for role, side in roles.items()
        )
    return _difference(result.baseline, result.candidate)


def _difference(baseline: Side, candidate: Side) -> str:
    """Name what differs between the sides, and after that what they share."""
    first, second = sides.facts(baseline), sides.facts(candidate)
    shared = [key for key in first if first[key] == second.get(key)]
    differing = [key for key in first | second if key not in shared]
    if baseline.env_digest != candidate.env_digest and not any("$" in key for key in differing):
        differing += [key for key in shared if key.startswith("$") and MASK in first[key]]
    is_explained = bool({"revision", "build", "commit"} & {*differing})

    def own(side: Side, facts: dict[str, str]) -> str:
        target = "" if is_explained or baseline.target == candidate.target else side.target
        unset = {key: f"{key[1:]} unset" for key in differing if key.startswith("$")}
        parts = [target, *((unset | facts).get(key, "") for key in differing)]
        return ", ".join(filter(None, parts)) or (side.target if differing else "")

    both = ", ".join(first[key] for key in shared if key not in differing and first[key] != "eager")
    if not own(baseline, first):
        return f"Both sides: {both}"
    versus = f"{own(baseline, first)} (baseline) vs {own(candidate, second)} (candidate)"
    return f"{versus} · both: {both}" if both else versus


def origins(result: Result) -> list[str]:
    names = sides.names(result)
    return [
        f"{names[role]}: {side.origin or side.target}"
        for role, side in sides.roles(result).items()
        if side
    ] + [
        *(f"{key}: {value}" for key, value in result.meta.items()),
        *filter(None, [reading(result)]),
    ]


def reading(result: Result) -> str:
    """Say which columns of a table were names, metrics and ignored. Other formats give nothing."""
    if not (columns := result.columns):
        return ""
    parts = {
        "names": listed(columns.names, _MOST_USED),
        "metrics": listed(_metrics(result), _MOST_USED, _METRIC_CHARACTERS),
        "ignored": listed(columns.ignored, _MOST_IGNORED),
    }
    return "Read as " + " · ".join(f"{role}: {text}" for role, text in parts.items() if text)


def setting(result: Result, shared: tuple[str, ...]) -> str:
    devices = {sides.device_name(result, case) for case in result.cases}
    device = devices.pop() if len(devices) == 1 else ""
    state = same_work(result)
    return " · ".join(filter(None, [", ".join(shared), device, state and f"same work: {state}"]))


def same_work(result: Result) -> str:
    """Sum up the same-work check, as in `checked` or `4 checked, 1 differs`. One side has none."""
    if result.kind == "run":
        return ""
    counts = Counter(case.same_work for case in result.cases)
    if len(counts) == 1:
        return next(iter(counts))
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def allocator(result: Result) -> str:
    name = result.settings.allocator
    return f"{name} allocator" if name else "allocator not recorded"


def method(result: Result) -> list[str]:
    """Return lines that say how the result was measured, and which times the table leaves out."""
    threads = counted(result.settings.threads, "thread") if result.settings.threads else ""
    how = [
        _trials(result),
        "" if "threads" in sides.own_axes(result) else threads,
        allocator(result),
    ]
    how += [
        f"{loop} loop" if (loop := result.settings.loop) else "",
        f"TF32 {tf32}" if (tf32 := result.settings.tf32) else "",
    ]
    if is_stored(result):
        how = [
            "stored results",
            "" if result.columns else listed(_metrics(result), 4, _METRIC_CHARACTERS),
        ]
    parts = [result.suite and f"suite {result.suite}", *how]
    speeds = [case.relative_speed for case in result.cases if case.relative_speed]
    if result.kind != "run":
        parts.append(f"tolerance {quantities.percent_text(result.settings.tolerance)}")
    if result.kind == "compare" or any(speed.low is not None for speed in speeds):
        parts.append(f"{quantities.percent_text(result.settings.confidence)} intervals")
    if result.duration_s is not None:
        parts.append(f"took {quantities.rough_time_text(result.duration_s)}")
    lines = [
        "Method: " + " · ".join(filter(None, parts)),
        _settings(result),
        _timing(result),
        _uncounted(result, "First step", lambda side: side.first_step_s),
        _uncounted(result, "Compile time", lambda side: side.compile_s),
    ]
    return list(filter(None, lines))


def _settings(result: Result) -> str:
    """State each side's compilation, precision and threads, unless they are builds of one thing."""
    a, b = result.baseline, result.candidate
    if not (a and b) or (a.framework, a.execution, a.settings) == (
        b.framework,
        b.execution,
        b.settings,
    ):
        return ""
    parts = []
    for (role, name), side in zip(sides.names(result).items(), (a, b), strict=True):
        measured = [own for case in result.cases if (own := sides.measurement(case, role))]
        if not any(own.compilation for own in measured):
            return ""
        facts = [
            " or ".join(dict.fromkeys(own.compilation for own in measured if own.compilation)),
            side.settings.get("compile_mode"),
            " or ".join(dict.fromkeys(own.precision for own in measured if own.precision)),
            side.threads and counted(side.threads, "thread"),
        ]
        parts.append(f"{name} {', '.join(str(fact) for fact in facts if fact)}")
    return f"Settings: {' · '.join(parts)}"


def _metrics(result: Result) -> list[str]:
    units: dict[Metric, set[str]] = {}
    for case in result.cases:
        if case.metric.name != STATUS_METRIC:
            units.setdefault(case.metric, set()).add(case.candidate.unit)
    texts = []
    for metric, own in units.items():
        facts = [*sorted(own - {""}), _DIRECTIONS[metric.direction].format(metric.better)]
        texts.append(f"{metric.name} ({', '.join(facts)})")
    return sorted(texts)


def _timing(result: Result) -> str:
    """Say whether the sides shared a core or took turns, and why they took turns."""
    counts = Counter((case.timing, case.why_turns) for case in result.cases if case.timing)
    parts = []
    for (timing, why), count in counts.most_common():
        text = "the sides shared a core" if timing == "shared" else "the sides took turns"
        if len(counts) > 1:
            text += f" for {counted(count, 'case')}"
        parts.append(f"{text}, since {why}" if why else text)
    has_shared = any(timing == "shared" for timing, _ in counts)
    remark = " (the times shown are from turns)" if has_shared else ""
    return f"Timing: {'; '.join(parts)}{remark}" if parts else ""


def _trials(result: Result) -> str:
    counts = {len(case.candidate.trials) for case in result.cases} - {0}
    if len(counts) > 1:
        return f"{min(counts)}–{max(counts)} trials"
    return counted(counts.pop(), "trial") if counts else ""


def _uncounted(result: Result, label: str, time_s: Callable[[Measurement], float | None]) -> str:
    parts = []
    for role, name in sides.names(result).items():
        measured = filter(None, (sides.measurement(case, role) for case in result.cases))
        if times := [each for each in map(time_s, measured) if each is not None]:
            parts.append(f"{name} {quantities.time_range_text(times)}")
    return f"{label}, not counted above: {' · '.join(parts)}" if parts else ""
