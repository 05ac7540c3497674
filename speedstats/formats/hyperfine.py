"""hyperfine's JSON. Each of a command's times is a process of its own."""

from dataclasses import dataclass, field, replace

from speedstats.formats import entries
from speedstats.formats.source import Source
from speedstats.results.records import Result

TOOL = "hyperfine"


@dataclass(frozen=True, kw_only=True)
class _Command:
    command: str
    mean: float | None
    times: list[float] | None = None
    exit_codes: list[int | None] = field(default_factory=list)
    """The code is null for a run that a signal ended."""
    parameters: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _File:
    results: list[_Command]


def read(source: Source) -> Result | None:
    results = source.document["results"] if source.has("results") else None
    if not isinstance(results, list) or not all(map(_is_command, results[:1])):
        return None
    commands = source.decode(_File, TOOL).results
    return entries.to_run(map(_entry, commands), entries.side_of(source, TOOL))


def _is_command(item: object) -> bool:
    return isinstance(item, dict) and item.keys() >= {"command", "mean"}


def _entry(found: _Command) -> entries.Entry:
    params = {key: entries.param_value(text) for key, text in found.parameters.items()}
    # A command that was given a name may not show its parameters.
    unseen = {
        key: params[key] for key, text in found.parameters.items() if text not in found.command
    }
    case_id = entries.case_id(found.command, unseen)
    entry = entries.Entry(
        id=case_id, alias=found.command, workload=found.command, params=params, unit="s"
    )
    for code in found.exit_codes:
        if code is None:
            return replace(entry, status="crashed", message="A signal ended the command.")
        if code:
            return replace(entry, status="error", message=f"The command exited with {code}.")
    if found.times:
        return replace(entry, trials=[[time] for time in found.times])
    return entries.with_figure(entry, found.mean)
