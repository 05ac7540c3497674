"""What a visitor without a token does not see: logs, commands, variables and local paths."""

import re
from dataclasses import replace
from typing import Any

from speedstats.results.records import Result, Side

_HIDDEN = "…"
_LOCAL_PATH = re.compile(r"(?:file://|(?<![\w./…-])~?)(?:/[\w.+@=-]+){2,}/?")
_FILE_NAME = re.compile(r"/[\w.+-]+\.[A-Za-z]{1,5}$")
# A segment's description lists the reference's variables last, before the next part.
_VARIABLES_OF_A_SEGMENT = re.compile(r"(?<=^A new segment: against )(.*?), \w+=.*?( · |\.$)")


def public_result(result: Result) -> Result:
    def hidden(side: Any) -> Any:
        if isinstance(side, Side):
            side = replace(side, env=dict.fromkeys(side.env, _HIDDEN), origin="")
        return replace(side, fault=replace(side.fault, log="")) if side and side.fault else side

    def with_hidden_sides(pair: Any) -> Any:
        return replace(pair, baseline=hidden(pair.baseline), candidate=hidden(pair.candidate))

    head: Result = with_hidden_sides(result)
    return replace(head, command="", cases=tuple(map(with_hidden_sides, result.cases)))


def public_text(text: str) -> str:
    """Leave only a file's name of each absolute path, and no variables in a segment's name."""
    return _LOCAL_PATH.sub(_shortened, _VARIABLES_OF_A_SEGMENT.sub(r"\1\2", text))


def _shortened(path: re.Match[str]) -> str:
    return _HIDDEN + "".join(_FILE_NAME.findall(path[0]))
