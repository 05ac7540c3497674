"""Comparisons whose answers are known, run on a real device through the whole harness."""

import platform
from collections.abc import Iterator, Mapping
from pathlib import Path

from speedstats.core.children import scratch_folder
from speedstats.core.errors import InputError
from speedstats.core.paths import bundled
from speedstats.core.text import one_line
from speedstats.doctor.checks import Diagnosis
from speedstats.frameworks import DEFAULT_FRAMEWORK
from speedstats.method.statuses import sides
from speedstats.plan.options import Options, SideOptions
from speedstats.reports import quantities
from speedstats.reports.sides import build_text
from speedstats.results.records import Case, Result
from speedstats.run.comparison import compare
from speedstats.run.progress import Progress
from speedstats.targets.prepare import ready_framework
from speedstats.version import __version__

_BUDGET_S = 200.0
_TOLERANCE = 0.1
_PLANTED_SPEED = 10 / 15
_MOST_ERROR = 1.25
"""A measured speed may be this factor away from the one that was planted."""
_CHECKS = ("identical", "slowdown", "asynchronous", "memory")
_REPORT = "Please report this, with all of these lines."


def self_test(device: str, target: str | None, progress: Progress) -> Iterator[Diagnosis]:
    yield Diagnosis("ok", "speedstats", f"{__version__} on Python {platform.python_version()}")
    try:
        result = _compare(device, target or _installed_framework(), progress)
    except InputError as error:
        yield Diagnosis("broken", device, str(error))
        return
    if len(result.cases) < len(_CHECKS):
        yield Diagnosis("broken", "framework", f"it does not load. {_fault(result.cases[0])}")
        return
    yield from _description(result)
    yield from judge({str(case.params["check"]): case for case in result.cases})
    timed = [case for case in result.cases if case.relative_speed]
    warnings = [*result.warnings, *(each for case in timed for each in case.warnings)]
    yield from (
        Diagnosis("note", w.code, w.message) for w in {w.code: w for w in warnings}.values()
    )


def judge(cases: Mapping[str, Case]) -> Iterator[Diagnosis]:
    yield _timed(cases["identical"], "identical", 1, wrong=("slower", "faster"), right="pass")
    yield _timed(cases["slowdown"], "50% slower", _PLANTED_SPEED, ("same", "faster"), right="fail")
    # Waiting after each step costs a little, so the candidate may really be faster.
    yield _timed(cases["asynchronous"], "asynchronous", 1, wrong=("slower",), right="pass")
    statuses = [side.status for side in sides(cases["memory"]).values()]
    if statuses == ["ok", "oom"]:
        yield Diagnosis("ok", "memory", "a planted lack of memory was recognised")
    else:
        fact = f"the sides ended as {' and '.join(statuses)}. {_fault(cases['memory'])}"
        yield Diagnosis("broken", "memory", fact, _REPORT)


def _timed(
    case: Case, subject: str, planted: float, wrong: tuple[str, ...], right: str
) -> Diagnosis:
    if not (speed := case.relative_speed):
        return Diagnosis("broken", subject, f"it was not timed. {_fault(case)}", _REPORT)
    times = " and ".join(quantities.value_text(side, None) for side in sides(case).values())
    fact = f"relative speed {speed.estimate:.3f} for a true {planted:.3f}, from {times}"
    is_far = case.confirmed and not 1 / _MOST_ERROR < speed.estimate / planted < _MOST_ERROR
    if case.verdict in wrong or (is_far and case.marker != "unsure"):
        return Diagnosis("broken", subject, fact, _REPORT)
    if case.marker != right:
        return Diagnosis("note", subject, fact, "It is unsure. Try again on a quieter machine.")
    return Diagnosis("ok", subject, fact)


def _fault(case: Case) -> str:
    return next((one_line(s.fault.message)[:300] for s in sides(case).values() if s.fault), "")


def _installed_framework() -> str:
    if target := ready_framework(DEFAULT_FRAMEWORK):
        return str(target.python)
    raise InputError(
        "The self-test downloads nothing, and found no PyTorch. Name an interpreter that has it "
        "with --target, or install it by running `speedstats run resnet18` once."
    )


def _compare(device: str, target: str, progress: Progress) -> Result:
    with scratch_folder() as folder:
        (config := Path(folder, "speedstats.toml")).touch()  # The user's own must play no part.
        options = Options(
            workloads=(f"{bundled('models') / 'self_test.py'}:planted",),
            baseline=SideOptions(target=target),
            candidate=SideOptions(target=target, params={"is_candidate": True}),
            install=False,
            config=config,
            axes={"device": (device,), "batch_size": (1,), "check": _CHECKS},
            tolerance=_TOLERANCE,
            budget_s=_BUDGET_S,
            threads=1,
            same_work="off",
        )
        return compare(options, progress)


def _description(result: Result) -> Iterator[Diagnosis]:
    (machine,), side = result.machines.values(), result.baseline
    assert side
    yield Diagnosis("ok", "machine", f"{machine.cpu}, {machine.cores} cores, {machine.system}")
    libraries = [f"{name} {version}" for name, version in side.libraries.items()]
    yield Diagnosis("ok", "framework", ", ".join([build_text(side), *libraries]))
    if machine.accelerator:
        driver = f", driver {machine.driver}" if machine.driver else ""
        yield Diagnosis("ok", "accelerator", f"{machine.accelerator}{driver}")
    yield Diagnosis("ok", "took", quantities.rough_time_text(result.duration_s or 0))
