"""Putting the parts of one suite's run together."""

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from speedstats.causes.changes import with_causes
from speedstats.core.errors import InputError
from speedstats.core.files import require_writable
from speedstats.core.text import listed
from speedstats.method.outcome import with_cases
from speedstats.results import store
from speedstats.results.records import Case, Machine, Notice, Result
from speedstats.run import fingerprint
from speedstats.run.fingerprint import Fingerprint


def merge_files(files: Sequence[Path], out: Path | None) -> Result:
    """Raise InputError for shards that do not belong together."""
    if out:
        require_writable(out)
    if twice := [file for file in files if files.count(file) > 1]:
        raise InputError(f"{twice[0]} is named twice. Name each shard once.")
    loaded = {file: store.load(file) for file in files}
    # A shard that could not be built never made a plan.
    # Nor did one that was skipped.
    unbuilt = [
        r for r in loaded.values() if not (r.cases or r.plan) and (r.skipped or not r.complete)
    ]
    shards = _by_shard({file: result for file, result in loaded.items() if result not in unbuilt})
    result = _merged(shards, unbuilt) if shards else unbuilt[0]
    if out:
        store.save(result, out)
    return result


def _by_shard(loaded: Mapping[Path, Result]) -> dict[int, Result]:
    files: dict[int, Path] = {}
    for file, result in loaded.items():
        if not (result.plan and result.plan.shard):
            raise InputError(
                f"{file} is not a shard. Name only files that were written with --shard."
            )
        for other in files.values():
            if found := difference(loaded[other], result):
                raise InputError(
                    f"{other} and {file} do not belong together: they differ in {found}. "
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
    template = replace(
        parts[0], plan=plan and replace(plan, shard=None, shards=None), command=command
    )
    return joined(template, parts, order, gaps if missing else ())


def difference(first: Result, second: Result) -> str | None:
    """Describe something in which the two differ, although parts of one run may not."""
    return fingerprint.first_difference(_fingerprint(first), _fingerprint(second))


def joined(
    template: Result, parts: Sequence[Result], order: Mapping[str, int], gaps: Sequence[Notice]
) -> Result:
    """Join parts that were judged as cases of one plan. Any gap makes the result incomplete."""
    machines: dict[str, Machine] = {}
    cases: list[Case] = []
    for part in parts:
        keys = {key: _free_key(machines, key, machine) for key, machine in part.machines.items()}
        machines |= {keys[key]: machine for key, machine in part.machines.items()}
        cases += (replace(case, machine=keys.get(case.machine or "")) for case in part.cases)
    cases.sort(key=lambda case: order.get(case.id, len(order)))
    is_whole = template.plan is not None and len(cases) == template.plan.size
    complete = is_whole and not gaps and all(part.complete for part in parts)
    warnings = (each for part in parts for each in part.warnings if each.code != "shard")
    result = replace(
        template,
        run_id=uuid.uuid5(uuid.NAMESPACE_OID, " ".join(sorted(p.run_id for p in parts))).hex,
        started_at=min((part.started_at for part in parts), default=template.started_at),
        duration_s=max((part.duration_s or 0 for part in parts), default=0),
        machines=machines,
        warnings=tuple(dict.fromkeys([*gaps, *warnings])),
        complete=complete,
    )
    return with_causes(with_cases(result, cases))


def _fingerprint(part: Result) -> Fingerprint:
    plan = part.kind, part.suite, part.plan and replace(part.plan, shard=None)
    found: Fingerprint = {"their cases, gates or workloads' source, or the number of shards": plan}
    return found | fingerprint.of_measurements(part) | fingerprint.of_judgement(part)


def _free_key(machines: Mapping[str, Machine], key: str, machine: Machine) -> str:
    """Return a key for the machine. Hosted runners can share a name and differ in hardware."""
    while machines.get(key, machine) != machine:
        key += "+"
    return key
