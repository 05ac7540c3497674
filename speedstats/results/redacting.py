"""Removing the secrets from a result. Every result passes through here when it is made or read."""

import hashlib
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain

from speedstats.core.all_text import map_text
from speedstats.core.redaction import (
    MASK,
    Mask,
    is_secret,
    name_masker,
    output_masker,
    secrets_in,
    secrets_of,
)
from speedstats.results.records import Case, Fault, Measurement, Result, Side
from speedstats.results.signatures import signature

_ASSIGNMENT = re.compile(r"(?P<start>(?:--[\w-]+=)?(?P<name>[\w-]+)=)(?P<value>.*)", re.DOTALL)


def redacted(result: Result, sources: Iterable[str] = ()) -> Result:
    """Return the result without secrets, or the same object if it has none.

    `sources` are texts that the run was given, such as commands. A secret in one of them is
    masked wherever else it turns up.
    """
    known = known_secrets(result, sources)
    in_names, in_output = name_masker(known), output_masker(known)
    has_secret_variable = any(_variables(each, in_names) != each for each in _named(result))
    if not has_secret_variable and map_text(result, in_output) is result:
        return result
    prepared = replace(
        result,
        command=_command(result.command, in_names),
        meta=_variables(result.meta, in_names),
        baseline=result.baseline and _side(result.baseline, in_names, in_output),
        candidate=result.candidate and _side(result.candidate, in_names, in_output),
        warnings=map_text(result.warnings, in_output),
        cases=tuple(_case(case, in_output) for case in result.cases),
    )
    masked = map_text(prepared, in_names)
    masked = replace(masked, cases=tuple(_with_distinct_ids(masked.cases)))
    return result if masked == result else masked


def known_secrets(result: Result, sources: Iterable[str] = ()) -> list[str]:
    """List the secrets in a result's variables and command, in `sources` and in `os.environ`."""
    variables, texts = [os.environ, *_named(result)], [*sources, result.command]
    return [*chain(*map(secrets_of, variables), *map(secrets_in, texts))]


def _named(result: Result) -> list[Mapping[str, str]]:
    sides = filter(None, (result.baseline, result.candidate))
    return [result.meta, *(each for side in sides for each in (side.env, side.settings))]


def _variables(variables: Mapping[str, str], mask: Mask) -> dict[str, str]:
    return {n: MASK if is_secret(n, value) else mask(value) for n, value in variables.items()}


def _command(command: str, mask: Mask) -> str:
    """Mask each argument as the program received it, where the shell's quotes cannot split it."""

    def argument(text: str) -> str:
        found = _ASSIGNMENT.fullmatch(text)
        return found["start"] + MASK if found and is_secret(*found.group("name", "value")) else text

    with suppress(ValueError):
        arguments = shlex.split(command)
        if (masked := [mask(argument(each)) for each in arguments]) != arguments:
            return shlex.join(masked)
    return command


def _side(side: Side, in_names: Mask, in_output: Mask) -> Side:
    env, settings = _variables(side.env, in_names), _variables(side.settings, in_names)
    hidden = sorted(side.env.items() - env.items()) + sorted(
        side.settings.items() - settings.items()
    )
    digest = side.env_digest or (_slow_digest(repr(hidden)) if hidden else "")
    return replace(
        side, env=env, settings=settings, env_digest=digest, fault=_fault(side.fault, in_output)
    )


@cache
def _slow_digest(text: str) -> str:
    """Hash slowly and keep little, so that the digest is of little use for guessing a password."""
    return hashlib.pbkdf2_hmac("sha256", ascii(text).encode(), b"speedstats", 200_000).hex()[:6]


def _case(case: Case, mask: Mask) -> Case:
    """Mask the parts of a case that can quote a program's output."""

    def measurement(own: Measurement) -> Measurement:
        fault, last_failure = _fault(own.fault, mask), _fault(own.last_failure, mask)
        return replace(own, fault=fault, last_failure=last_failure)

    return replace(
        case,
        baseline=case.baseline and measurement(case.baseline),
        candidate=measurement(case.candidate),
        warnings=map_text(case.warnings, mask),
        same_work_notes=map_text(case.same_work_notes, mask),
    )


def _fault(fault: Fault | None, mask: Mask) -> Fault | None:
    """Make the signature again, since it may hold a secret in a form that is no longer found."""
    if fault and (message := mask(fault.message)) != fault.message:
        fault = replace(fault, message=message, signature=signature(message))
    return map_text(fault, mask)


def _with_distinct_ids(cases: Iterable[Case]) -> Iterator[Case]:
    """Number the cases whose ids differed only in a secret."""
    seen: Counter[str] = Counter()
    for case in cases:
        seen[case.id] += MASK in case.id
        yield replace(case, id=f"{case.id} ({seen[case.id]})") if seen[case.id] > 1 else case
