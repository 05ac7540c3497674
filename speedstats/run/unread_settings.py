"""Naming the settings that a workload ignored. A misspelt one would compare it with itself."""

from collections.abc import Iterator, Mapping

from speedstats.plan.job import Job
from speedstats.results.records import Notice


def notices(job: Job, unread: Mapping[str, set[str]]) -> Iterator[Notice]:
    for role, names in unread.items():
        for name in sorted(job.sides[role].overrides.keys() & names):
            yield _notice(f"The {role}'s workload", name)
    if unread.keys() == job.sides.keys():
        for name in sorted(job.options.params.intersection(*unread.values())):
            yield _notice("The workload", name)


def _notice(who: str, name: str) -> Notice:
    return Notice(
        code="unread_setting",
        message=f"{who} never read {name} from its case, so that setting changed nothing.",
        remedy=f"Check the name, and read it as case.{name}.",
    )
