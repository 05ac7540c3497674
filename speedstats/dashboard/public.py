"""What a visitor without a token does not see: logs, commands, variables and local paths."""

import re
from dataclasses import replace
from typing import Any

from speedstats.history.points import reference_text
from speedstats.history.records import RATIO, Segment
from speedstats.results.records import Result, Side

_HIDDEN = "…"
_LOCAL_PATH = re.compile(r"(?:file://|(?<![\w./…-])~?)(?:/[\w.+@=-]+){2,}/?")
_FILE_NAME = re.compile(r"/[\w.+-]+\.[A-Za-z]{1,5}$")


def public_result(result: Result) -> Result:
    def hidden(side: Any) -> Any:
        if isinstance(side, Side):
            side = replace(side, env=dict.fromkeys(side.env, _HIDDEN), origin="")
        return replace(side, fault=replace(side.fault, log="")) if side and side.fault else side

    def with_hidden_sides(pair: Any) -> Any:
        return replace(pair, baseline=hidden(pair.baseline), candidate=hidden(pair.candidate))

    head: Result = with_hidden_sides(result)
    return replace(head, command="", cases=tuple(map(with_hidden_sides, result.cases)))


def public_description(segment: Segment, run: Result) -> str:
    """Describe a segment without the values of its reference's variables. `run` is one of its."""
    reference, shown = run.baseline, public_result(run).baseline
    if not (segment.unit == RATIO and reference and reference.env and shown):
        return segment.description
    # If the stored text words the reference differently, nothing of it is shown.
    rest = segment.description.partition(reference_text(reference))[2]
    return reference_text(shown) + rest


def public_text(text: str) -> str:
    """Leave only a file's name of each absolute path."""
    return _LOCAL_PATH.sub(_shortened, text)


def _shortened(path: re.Match[str]) -> str:
    return _HIDDEN + "".join(_FILE_NAME.findall(path[0]))
