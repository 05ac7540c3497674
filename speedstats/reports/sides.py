"""The names of a result's sides, builds and devices."""

import re
import statistics
from collections.abc import Mapping
from dataclasses import replace

from speedstats.frameworks import find_framework
from speedstats.method.stored_cases import is_stored
from speedstats.results.builds import work_settings
from speedstats.results.records import Case, Fault, Measurement, Result, Side

_COMMIT_CHARACTERS = 9


def roles(result: Result) -> dict[str, Side | None]:
    """Return the sides by role, baseline first. A side that the file does not describe is None."""
    if result.kind == "run":
        return {"candidate": result.candidate}
    return {"baseline": result.baseline, "candidate": result.candidate}


def build_faults(result: Result) -> dict[str, Fault]:
    return {role: side.fault for role, side in roles(result).items() if side and side.fault}


def measurement(case: Case, role: str) -> Measurement | None:
    return case.baseline if role == "baseline" else case.candidate


def peak_bytes(side: Measurement | None, field: str) -> int | None:
    """Return the median peak. `field` is `host_bytes` or `device_bytes`."""
    peaks: tuple[int, ...] = getattr(side and side.memory, field, ())
    return statistics.median_high(peaks) if peaks else None


def names(result: Result) -> dict[str, str]:
    """Return a short name for each role: the framework if the two differ, or else the role."""
    frameworks = {
        role: _framework(side)
        for role, side in roles(result).items()
        if side and (side.framework or not is_stored(result))
    }
    if len(set(frameworks.values())) == len(roles(result)):
        return frameworks
    return {role: role for role in roles(result)}


def are_two_frameworks(result: Result) -> bool:
    return len({side.framework for side in roles(result).values() if side and side.framework}) > 1


def build_text(side: Side) -> str:
    """Describe a build, such as `PyTorch 2.14.1, commit 1a2b3c4d5, compile, OMP_NUM_THREADS=1`.

    The history keys its stored segments by this text, so other wording would split every series.
    """
    found = facts(replace(side, settings=work_settings(side)))
    if revision := found.pop("revision", None):
        found["build"] = f"{revision} on {found['build']}"
    return ", ".join(text for fact, text in found.items() if (fact, text) != ("execution", "eager"))


def facts(side: Side) -> dict[str, str]:
    """Put into words each way in which a side can differ from another."""
    commit = {"commit": f"commit {short_commit(side.commit)}"} if side.commit else {}
    if not (side.framework or side.python or side.python_version):  # It was never prepared.
        return {"build": side.target} | commit
    version = side.version if side.framework else side.python_version
    found = {"build": f"{_framework(side)} {version or ''}".strip()}
    if side.revision:
        changed = " with changes" if side.revision.changes else ""
        found = {"revision": f"{short_commit(side.revision.commit)}{changed}"} | found
    variables = {f"${name}": f"{name}={value}" for name, value in side.env.items()}
    found |= ({} if side.revision else commit) | {"execution": side.execution}
    return found | setting_texts(side.settings) | variables


def setting_texts(settings: Mapping[str, str]) -> dict[str, str]:
    def text(key: str, value: str) -> str:
        if key == "threads":
            return f"{value} thread{'' if value == '1' else 's'}"
        return (
            value if key in ("workload", "dtype", "compile_mode", "packages") else f"{key}={value}"
        )

    return {f"setting {key}": text(key, value) for key, value in settings.items()}


def own_axes(result: Result) -> set[str]:
    """Return the axes on which every side has a value of its own, in place of the cases'."""
    own = [set(side.settings if side else ()) for side in roles(result).values()]
    return set.intersection(*own)


def branch(side: Side | None) -> str | None:
    """Return the branch in a target such as `git:origin/main...COMMIT`."""
    found = side and re.fullmatch(r"git:(?:origin/)?(.+)\.\.\..*", side.target)
    return found[1] if found else None


def device_name(result: Result, case: Case) -> str:
    """Return the name of the case's processor or accelerator, or else the kind of device."""
    device = str(case.params.get("device", ""))
    machine = result.machines.get(case.machine or "")
    if machine is None:
        return device
    if device == "cpu":
        return machine.cpu or device
    return machine.accelerator or device or machine.cpu


def _framework(side: Side) -> str:
    known = find_framework(side.framework)
    return known.display_name if known else side.framework or "Python"


def short_commit(commit: str) -> str:
    """Shorten a bare hash. One with a suffix such as `-dirty` is kept whole."""
    return commit[:_COMMIT_CHARACTERS] if commit.isalnum() else commit
