"""What two results must have in common before their trials or their cases are put together.

A fingerprint maps a description, such as "the setting steps", to a value. What a result did not
record is left out of its fingerprint, and matches anything.
"""

from dataclasses import asdict

from speedstats.method.statuses import is_on_accelerator, sides
from speedstats.results.builds import revision_key, work_settings
from speedstats.results.records import Result

Fingerprint = dict[str, object]
_JUDGING = ("tolerance", "confidence", "indifference", "strict", "forgive", "trials")
_FREE = ("budget_s", "timeout_s", "seed")
"""Every setting that is in neither of these lists is taken to change the samples."""
_OF_THE_METHOD = ("timing", "threads", "warmup")
"""A result without a timing records none of these."""


def first_difference(first: Fingerprint, second: Fingerprint) -> str | None:
    return next((name for name, value in first.items() if second.get(name, value) != value), None)


def of_measurements(result: Result) -> Fingerprint:
    """Describe what was measured, and how."""
    found = _of_sides(
        result, "framework", "version", "commit", "python_version", "execution", "env"
    )
    for role in ("baseline", "candidate"):
        if side := getattr(result, role):
            found[f"the {role}'s commit or uncommitted files"] = revision_key(side)
            found[f"a secret in the {role}'s env"] = side.env_digest
            found[f"the {role}'s own settings"] = work_settings(side)
            if packages := side.settings.get("packages"):
                found[f"the {role}'s packages"] = packages
            if side.pin:
                found[f"the {role}'s build"] = side.pin
    unrecorded = () if result.settings.timing else _OF_THE_METHOD
    for name, value in asdict(result.settings).items():
        if name not in (*_JUDGING, *_FREE, *unrecorded, "loop", "tf32"):
            found[f"the setting {name}"] = value
    if any(map(is_on_accelerator, result.cases)):
        found["the setting loop"] = result.settings.loop or "classic"
        found["the setting tf32"] = result.settings.tf32 or "default"
    for case in result.cases:
        for role, own in sides(case).items():
            if own.workload_hash:
                found[f"the source of {case.params.get('test', case.workload)} on the {role}"] = (
                    own.workload_hash
                )
    return found


def of_judgement(result: Result) -> Fingerprint:
    """Describe how the cases were judged. Parts that are merged are not judged again."""
    return {f"the setting {name}": getattr(result.settings, name) for name in _JUDGING}


def of_machine(result: Result) -> Fingerprint:
    """Describe where it was measured. All trials of one case must come from one machine."""
    hardware = {(each.cpu, each.cores, each.accelerator) for each in result.machines.values()}
    return _of_sides(result, "target", "python", "threads") | {"the machine": hardware}


def _of_sides(result: Result, *names: str) -> Fingerprint:
    # A framework is described only once something has imported it.
    return {
        f"the {role}'s {name}": value
        for role in ("baseline", "candidate")
        for name in names
        if (value := getattr(getattr(result, role), name, None)) is not None
    }
