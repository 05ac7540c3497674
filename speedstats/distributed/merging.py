"""Putting the parts of one suite's run together."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.causes.changes import explained
from speedstats.core.errors import InputError
from speedstats.core.files import require_writable
from speedstats.core.text import listed
from speedstats.method.outcome import with_cases
from speedstats.method.statuses import sides
from speedstats.results import store
from speedstats.results.builds import pin_of, state_of
from speedstats.results.records import Case, Machine, Notice, Result

_OF_SIDES = ("framework", "version", "commit", "python_version", "execution", "env")
_OF_SETTINGS = (
    "tolerance",
    "confidence",
    "strict",
    "forgive",
    "allocator",
    "trials",
    "steps",
    "warmup",
    "timing",
    "threads",
    "memory_limit_bytes",
)


def merge_files(files: Sequence[Path], out: Path | None) -> Result:
    """Raises InputError for shards that do not belong together."""
    if out:
        require_writable(out)
    if twice := [file for file in files if files.count(file) > 1]:
        raise InputError(f"{twice[0]} is named twice. Name each shard once.")
    loaded = {file: store.load(file) for file in files}
    # A shard that could not be built never made a plan.
    unbuilt = [r for r in loaded.values() if not r.cases and not r.complete and not r.plan]
    shards = _by_shard({file: result for file, result in loaded.items() if result not in unbuilt})
    result = _merged(shards, unbuilt) if shards else unbuilt[0]
    if out:
        store.save(result, out)
    return result


def _by_shard(loaded: Mapping[Path, Result]) -> dict[int, Result]:
    files: dict[int, Path] = {}
    for file, result in loaded.items():
        if not (result.plan and result.plan.shard):
            raise InputError(f"{file} is no shard. Name only what runs with --shard wrote.")
        for other in files.values():
            if difference := next(differences(loaded[other], result), None):
                raise InputError(
                    f"{other} and {file} do not belong together: they differ in {difference}. "
                    "Run every shard with the same command and builds."
                )
        if (other := files.setdefault(result.plan.shard, file)) != file:
            raise InputError(
                f"{other} and {file} are both shard {result.plan.shard}. Leave one out."
            )
    return {shard: loaded[files[shard]] for shard in sorted(files)}


def _merged(shards: Mapping[int, Result], unbuilt: Sequence[Result]) -> Result:
    parts = [*shards.values()]
    plan = parts[0].plan
    count = plan.shards if plan and plan.shards else 1
    order = {
        case.id: number * count + shard
        for shard, part in shards.items()
        for number, case in enumerate(part.cases)
    }
    faults = [s.fault for r in unbuilt for s in (r.baseline, r.candidate) if s and s.fault]
    gaps = [Notice(code="unbuilt", message=f"A shard was not run: {f.message}") for f in faults]
    if missing := [str(shard) for shard in range(1, count + 1) if shard not in shards]:
        gaps.append(
            Notice(
                code="missing_shards",
                message=f"Of {count} shards, these are missing: {listed(missing, 100)}.",
                remedy="Run them, and merge again.",
            )
        )
    command = re.sub(r" --shard[= ]\S+", "", parts[0].command)
    head = replace(parts[0], plan=plan and replace(plan, shard=None, shards=None), command=command)
    return joined(head, parts, order, gaps if missing else ())


def differences(first: Result, second: Result) -> Iterator[str]:
    """What two parts of one run must not differ in."""
    plans = [(r.kind, r.suite, r.plan and replace(r.plan, shard=None)) for r in (first, second)]
    if plans[0] != plans[1]:
        yield "their cases, gates or workloads' source, or the number of shards"
    for role in ("baseline", "candidate"):
        a, b = getattr(first, role), getattr(second, role)
        for name in _OF_SIDES if a and b else ():
            # A framework is described only once something has imported it.
            if (
                None not in (values := [getattr(a, name), getattr(b, name)])
                and values[0] != values[1]
            ):
                yield f"the {role}'s {name}"
        if a and b and (state_of(a), pin_of(a)) != (state_of(b), pin_of(b)):
            yield f"the {role}'s build"
    for name in _OF_SETTINGS:
        if getattr(first.settings, name) != getattr(second.settings, name):
            yield f"the setting {name}"
    sources = _sources(first)
    for key, found in _sources(second).items():
        if sources.get(key, found) != found:
            yield f"the source of {key[0]}"


def joined(
    head: Result, parts: Sequence[Result], order: Mapping[str, int], gaps: Sequence[Notice]
) -> Result:
    """Any gap makes it incomplete. The parts were judged as cases of the whole plan."""
    machines: dict[str, Machine] = {}
    cases: list[Case] = []
    for part in parts:
        keys = {key: _free_key(machines, key, machine) for key, machine in part.machines.items()}
        machines |= {keys[key]: machine for key, machine in part.machines.items()}
        cases += (replace(case, machine=keys.get(case.machine or "")) for case in part.cases)
    cases.sort(key=lambda case: order.get(case.id, len(order)))
    is_whole = head.plan is not None and len(cases) == head.plan.size
    complete = is_whole and not gaps and all(part.complete for part in parts)
    warnings = (each for part in parts for each in part.warnings if each.code != "shard")
    result = replace(
        head,
        run_id=uuid.uuid5(uuid.NAMESPACE_OID, " ".join(sorted(p.run_id for p in parts))).hex,
        started_at=min((part.started_at for part in parts), default=head.started_at),
        duration_s=max((part.duration_s or 0 for part in parts), default=0),
        machines=machines,
        warnings=tuple(dict.fromkeys([*gaps, *warnings])),
        complete=complete,
    )
    return explained(with_cases(result, cases))


def _sources(result: Result) -> dict[tuple[str, str], str]:
    return {
        (case.workload, role): side.workload_hash
        for case in result.cases
        for role, side in sides(case).items()
        if side.workload_hash
    }


def _free_key(machines: Mapping[str, Machine], key: str, machine: Machine) -> str:
    """Hosted runners can share a name and differ in hardware."""
    while machines.get(key, machine) != machine:
        key += "+"
    return key
