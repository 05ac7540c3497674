"""Choosing this machine's share of the cases, for `--shard` or for a node of a cluster."""

from dataclasses import replace

from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.method import statuses
from speedstats.results.records import Notice
from speedstats.run.state import RunState


def keep_share(state: RunState) -> None:
    options, plan = state.job.options, state.plan
    if options.plan and options.only is not None:
        state.keep_only([e for e in state.entries if e.case.id in options.only], options.plan)
    elif options.shard and plan:
        shard, shards = options.shard
        if shards > plan.size:
            raise InputError(
                f"There are more shards ({shards}) than cases ({plan.size}). Use fewer."
            )
        plan = replace(plan, hash=_whole_plan_hash(state), shard=shard, shards=shards)
        state.keep_only(state.entries[shard - 1 :: shards], plan)
        state.warn(
            Notice(
                code="shard",
                message=f"This is only shard {shard} of {shards}.",
                remedy="speedstats merge gives the whole suite's outcome.",
            )
        )


def _whole_plan_hash(state: RunState) -> str:
    """Hash what all shards must agree on, since no shard's result shows the others' cases."""
    sources = [digest(file.read_bytes()) for file in state.loose_files if file.is_file()]
    terms = [
        (
            case.id,
            [(gate.kind, gate.limit, gate.enforced) for gate in case.gates],
            case.same_work_policy,
            [side.workload_hash for side in statuses.sides(case).values()],
        )
        for case in (entry.case for entry in state.entries)
    ]
    return digest(terms, sorted(sources))
