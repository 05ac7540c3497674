"""The text of a calibration."""

import statistics
from collections import Counter

from tabulate import tabulate

from speedstats.calibrate.records import Calibration, Replays, is_biased
from speedstats.core.text import one_line
from speedstats.core.units import duration_text
from speedstats.reports.notes import warning_text
from speedstats.reports.quantities import speed_text


def render(found: Calibration) -> str:
    tolerance = _percent(found.tolerance)
    header = [
        one_line(f"{found.case} under {found.target}"),
        one_line(f"{found.machine}, {found.allocator} allocator, tolerance {tolerance}"),
        f"On identical code one trial is off by {found.noise:.1%} (standard deviation of "
        f"{found.trials} trials).",
        _bias(found),
    ]
    titles = ("change", "replays of those trials", "median time", "real runs")
    table = tabulate([_row(found, each) for each in found.replays], titles, tablefmt="plain")
    warnings = [one_line(f"Warning: {warning_text(each)}") for each in found.warnings]
    blocks = [header, [table], warnings, [_false_alarms(found), _smallest(found)]]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _row(found: Calibration, replays: Replays) -> tuple[str, ...]:
    slower = replays.verdicts.get("slower", 0)
    ended = {"passed": replays.passed, "slower": slower}
    ended["unsure"] = replays.count - sum(ended.values())
    shares = [f"{_percent(n / replays.count)} {word}" for word, n in ended.items() if n]
    runs = [run for run in found.real_runs if run.slowdown == replays.slowdown]
    words = Counter("passed" if run.passed else run.verdict for run in runs)
    real = ", ".join(f"{n} {word}" for word, n in words.items())
    return (
        f"{_percent(replays.slowdown)} slower" if replays.slowdown else "none",
        ", ".join(shares),
        duration_text(replays.median_s),
        real and f"{real}; median {duration_text(statistics.median(r.seconds for r in runs))}",
    )


def _bias(found: Calibration) -> str:
    speed = f"identical code has a relative speed of {speed_text(found.bias)}."
    if not is_biased(found.bias):
        return f"Neither side is favoured: {speed}"
    role = "candidate" if found.bias.estimate > 1 else "baseline"
    return f"This machine favours the {role}: {speed} The replays keep that bias."


def _false_alarms(found: Calibration) -> str:
    real = [run.verdict for run in found.real_runs if not run.slowdown]
    return (
        f"False alarms: {_percent(found.false_alarm_rate)} of {found.replays[0].count} replays, "
        f"and {real.count('slower')} of {len(real)} real runs."
    )


def _smallest(found: Calibration) -> str:
    within = f"in 95% of replays within {duration_text(found.run_budget_s)}"
    for each in found.replays:
        if each.slowdown == found.smallest_slowdown:
            return (
                f"Smallest slowdown caught {within}: {_percent(each.slowdown)}, "
                f"in a median of {duration_text(each.median_s)}."
            )
    return f"No slowdown up to {_percent(found.replays[-1].slowdown)} was caught {within}."


def _percent(share: float) -> str:
    return f"{round(100 * share, 1):g}%"
