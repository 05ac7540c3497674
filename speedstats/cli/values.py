"""Option values, from what people type."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem

from speedstats.core import units
from speedstats.core.errors import InputError
from speedstats.github.records import COMMIT_PATTERN

MAX_LIST_LENGTH = 1000
MAX_NOTE_CHARACTERS = 2000


class Parsed(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A value read by a function that raises InputError."""

    def __init__(self, name: str, parse: Callable[[str], Any], words: Sequence[str] = ()) -> None:
        self.name, self._parse, self._words = name, parse, words

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(word) for word in self._words if word.startswith(incomplete)]

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name if self.name.startswith("[") else self.name.upper()

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except InputError as error:
            self.fail(str(error), param, ctx)


def count(most: int, least: int = 1) -> Parsed:
    return Parsed("n", lambda text: _count(text, least, most))


def counts(most: int) -> Parsed:
    def parse(text: str) -> tuple[int, ...]:
        found = tuple(dict.fromkeys(_count(part, 1, most) for part in text.split(",")))
        if len(found) > MAX_LIST_LENGTH:
            raise InputError(f"The list is too long. Give at most {MAX_LIST_LENGTH} numbers.")
        return found

    return Parsed("n[,n...]", parse)


def choices(*known: str) -> Parsed:
    def parse(text: str) -> tuple[str, ...]:
        found = tuple(dict.fromkeys(part.strip() for part in text.split(",")))
        if unknown := [each for each in found if each not in known]:
            raise InputError(f"{unknown[0]!r} is not one of {', '.join(map(repr, known))}.")
        return found

    return Parsed(f"[{'|'.join(known)}],...", parse, known)


def _count(text: str, least: int, most: int) -> int:
    if re.fullmatch(r"[0-9]{1,12}", text.strip()) and least <= int(text) <= most:
        return int(text)
    raise InputError(f"{text!r} is not valid. Give a whole number from {least} to {most}.")


def _speed(text: str) -> float:
    try:
        speed = float(text)
    except ValueError:
        speed = math.nan
    if 1e-6 <= speed <= 1e6:
        return speed
    raise InputError(
        f"{text!r} is not a relative speed. Give a number from 0.000001 to 1000000, such as 1.1."
    )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if equals and re.fullmatch(r"[A-Za-z_]\w*", name):
        return name, value
    raise InputError(f"{text!r} sets no variable. Write NAME=VALUE, such as OMP_NUM_THREADS=1.")


def _parameter(text: str) -> tuple[str, str | int | float | bool]:
    from speedstats.plan.config_values import check_side_param_name

    name, equals, value = text.partition("=")
    if not (equals and re.fullmatch(r"[a-z][a-z0-9_]*", name)) or len(value) > MAX_NOTE_CHARACTERS:
        raise InputError(
            f"{text[:100]!r} sets no parameter. Write name=VALUE, such as attention=flash, with a "
            f"name in lower case and a value of at most {MAX_NOTE_CHARACTERS} characters."
        )
    check_side_param_name(name)
    if value.lower() in ("true", "false"):
        return name, value.lower() == "true"
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})", value):
        return name, int(value)
    is_decimal = re.fullmatch(
        r"-?[0-9]{0,18}(\.[0-9]+|(\.[0-9]+|(?<=[0-9]))[eE]-?[0-9]{1,2})", value
    )
    return name, float(value) if is_decimal else value


def _requirement(text: str) -> str:
    from speedstats.plan.config_values import parse_requirement

    return parse_requirement(text)


def _note(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if equals and re.fullmatch(r"[\w.-]{1,100}", key) and len(value) <= MAX_NOTE_CHARACTERS:
        return key, value
    raise InputError(
        f"{text[:100]!r} is not valid. Write KEY=VALUE, such as plugin_commit=1a2b3c, "
        f"with a value of at most {MAX_NOTE_CHARACTERS} characters."
    )


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})/([0-9]{1,4})", text.strip())
    if match and 1 <= int(match[1]) <= int(match[2]):
        return int(match[1]), int(match[2])
    raise InputError(f"{text[:100]!r} is not a shard. Count from 1, as in 2/8, up to 9999.")


def matching(name: str, pattern: str, advice: str) -> Parsed:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise InputError(f"{text[:100]!r} is not valid. {advice}")
        return text

    return Parsed(name, parse)


COMMIT = matching("sha", COMMIT_PATTERN, "Give the commit's whole hash.")
NAME = matching("name", r"\w[\w ./+-]{0,59}", "Use up to 60 letters, digits, spaces and . / + - _.")
URL = matching(
    "url", r"(https?://[\w.:/~\[\]-]{1,300})?", "Give an address like https://HOST/PATH."
)
LABEL = matching("text", r"[^\x00-\x1f]{0,200}", "Use up to 200 characters on one line.")
DURATION = Parsed("duration", units.parse_duration_s)
PERCENT = Parsed("percent", units.parse_percent)
SHAPE = Parsed("shape", lambda text: "x".join(map(str, units.parse_shape(text))))
SIZE = Parsed("size", units.parse_size_bytes)
PARAMETER = Parsed("name=value", _parameter)
REQUIREMENT = Parsed("requirement", _requirement)
NOTE = Parsed("key=value", _note)
SHARD = Parsed("k/n", _shard)
SPEED = Parsed("ratio", _speed)
ASSIGNMENT = Parsed("name=value", _assignment)
