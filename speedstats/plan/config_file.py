"""Finding and reading speedstats.toml, or `[tool.speedstats]` in pyproject.toml."""

import functools
import math
import os
import re
from collections.abc import Callable, Mapping
from datetime import date, time
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli
from packaging.requirements import InvalidRequirement, Requirement

from speedstats.core import units
from speedstats.core.decoding import read_text
from speedstats.core.errors import InputError
from speedstats.core.paths import bundled
from speedstats.plan import config_schema
from speedstats.plan.axes import Matrix
from speedstats.plan.config import (
    Config,
    GateRule,
    KnownFailure,
    Mute,
    Nightly,
    Owner,
    PullRequests,
    Signals,
    Suite,
)
from speedstats.plan.options import SideOptions
from speedstats.results.records import GateKind
from speedstats.targets.builds import BuildSettings

FILE_NAME = "speedstats.toml"
MAX_BYTES = 2**20
Value = TypeVar("Value")
_LIMITS: dict[GateKind, Callable[[Any], float]] = {
    "min_speed": float,
    "max_time": lambda text: round(1000 * units.parse_duration_s(text), 9),
    "max_memory": units.parse_size_bytes,
}


def find_config(start: Path) -> Path | None:
    """In that folder or the nearest above it, up to the top of its repository."""
    for folder in (start, *start.parents):
        if os.path.lexists(folder / FILE_NAME):
            return folder / FILE_NAME
        project = folder / "pyproject.toml"
        if os.access(project, os.R_OK) and project.is_file() and has_table(project.read_bytes()):
            return project
        if os.path.exists(folder / ".git"):
            break
    return None


def load_config(path: Path | None) -> Config:
    """Without a path, the one that is found, or else an empty one."""
    if not (path := path or find_config(Path.cwd())):
        return Config()
    is_empty = path.is_file() and path.stat().st_size == 0
    return parse_config("" if is_empty else read_text(path), path)


def parse_config(text: str, path: Path) -> Config:
    document, top = _parse(text, path), []
    if path.name == "pyproject.toml" or "tool" in document:
        tool = document.get("tool")
        if not isinstance(tool, dict) or "speedstats" not in tool:
            raise InputError(f"{path} has no [tool.speedstats]. Add it, or use {FILE_NAME}.")
        document, top = tool["speedstats"], ["tool.speedstats."]
    try:
        if faults := config_schema.faults(document):
            raise InputError("\n  ".join("".join([*top, fault]) for fault in faults))
        return _config(document, Path(os.path.abspath(path)))
    except InputError as error:
        raise InputError(f"{path} needs mending:\n  {error}") from error


@functools.cache
def built_in_suites() -> Mapping[str, Suite]:
    path = bundled("models") / "suites.toml"
    tables = _parse(read_text(path), path)["suites"]
    return {name: _suite(name, table, is_built_in=True) for name, table in tables.items()}


def has_table(content: bytes) -> bool:
    try:
        tool = tomli.loads(content.decode(errors="replace")).get("tool")
    except (ValueError, RecursionError):  # If it is ours, reading it will say what is wrong.
        return bool(re.search(rb"^\s*\[*\s*tool\.speedstats\b", content, re.MULTILINE))
    return isinstance(tool, dict) and "speedstats" in tool


def _parse(text: str, path: Path) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 MiB. Check that it is the right file.")
    try:
        document: dict[str, Any] = _as_json(tomli.loads(re.sub("\r\n?", "\n", text)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML: {error}. Mend that line.") from error
    return document


def _as_json(value: Any) -> Any:
    """TOML has dates and infinities, which the schema knows only as text."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    is_odd = isinstance(value, date | time) or (type(value) is float and not math.isfinite(value))
    return str(value) if is_odd else value


def _config(document: dict[str, Any], path: Path) -> Config:
    build, named = document.get("build", {}), document.get("targets", {})

    def target(text: str | None) -> str | None:
        """A relative path counts from the file's folder."""
        is_path = text and text not in (".", "torch", "oneflow") and text not in named
        if text and is_path and path.parent != Path.cwd() and os.path.exists(path.parent / text):
            return str(path.parent / text)
        return text

    return Config(
        path=path,
        baseline=target(document.get("baseline")),
        candidate=target(document.get("candidate")),
        suite=document.get("suite"),
        threads=int(document["threads"]) if "threads" in document else None,
        build=BuildSettings(
            **build | {"base": target(build.get("base")), "packages": _packages(build, "build")}
        ),
        targets={
            name: SideOptions(
                target=target(table["spec"]),
                packages=_packages(table, f"targets.{name}"),
                **{key: table[key] for key in table.keys() - {"spec", "packages"}},
            )
            for name, table in named.items()
        },
        suites={name: _suite(name, table) for name, table in document.get("suites", {}).items()},
        known_failures=tuple(
            KnownFailure(**table | {"where": _matrix(table["where"], f"known_failures[{n}].where")})
            for n, table in enumerate(document.get("known_failures", ()))
        ),
        mutes=tuple(
            Mute(
                where=_matrix(table["where"], f"mutes[{n}].where"),
                reason=table["reason"],
                until=_read(_date, table["until"], f"mutes[{n}].until"),
            )
            for n, table in enumerate(document.get("mutes", ()))
        ),
        pull_requests=msgspec.convert(document.get("pull_requests", {}), PullRequests),
        nightly=msgspec.convert(document.get("nightly"), Nightly | None),
        signal=_signals(document.get("signal", {})),
    )


def _signals(table: dict[str, Any]) -> Signals:
    usual = Signals()
    timeout = table.get("remeasure_timeout", f"{usual.remeasure_timeout_s}s")
    return Signals(
        owners=tuple(
            Owner(
                where=_matrix(each.get("where", {}), f"signal.owners[{n}].where"),
                notify=tuple(each["notify"]),
            )
            for n, each in enumerate(table.get("owners", ()))
        ),
        commits_url=table.get("commits_url", "").rstrip("/"),
        max_new_issues=int(table.get("max_new_issues", usual.max_new_issues)),
        remeasure=table.get("remeasure", ""),
        remeasure_timeout_s=_read(units.parse_duration_s, timeout, "signal.remeasure_timeout"),
    )


def _suite(name: str, table: dict[str, Any], *, is_built_in: bool = False) -> Suite:
    at = config_schema.place(["suites", name])

    def matrices(key: str) -> tuple[Matrix, ...]:
        return tuple(_matrix(m, f"{at}.{key}[{n}]") for n, m in enumerate(table.get(key, ())))

    def setting(key: str, parse: Callable[[str], float]) -> float | None:
        return _read(parse, table[key], f"{at}.{key}") if key in table else None

    return Suite(
        name=name,
        matrix=_matrix(table.get("matrix", {}), f"{at}.matrix"),
        exclude=matrices("exclude"),
        include=matrices("include"),
        gates=tuple(_gate(g, f"{at}.gates[{n}]") for n, g in enumerate(table.get("gates", ()))),
        forgive=int(table.get("forgive", 0)),
        tolerance=setting("tolerance", units.parse_percent),
        budget_s=setting("budget", units.parse_duration_s),
        memory=table.get("memory", False),
        is_built_in=is_built_in,
    )


def _gate(table: dict[str, Any], at: str) -> GateRule:
    return GateRule(
        where=_matrix(table.get("where", {}), f"{at}.where"),
        limits={
            k: _read(parse, table[k], f"{at}.{k}") for k, parse in _LIMITS.items() if k in table
        },
        enforce=table.get("enforce"),
        ungated=table.get("ungated", False),
    )


def _matrix(table: dict[str, Any], at: str) -> Matrix:
    own = table.get("params", {})
    if taken := own.keys() & config_schema.axis_names():
        raise InputError(
            f"{at}.params.{min(taken)}: that is an axis already. Take it out of params."
        )
    # The schema lets 2.0 be an integer.
    known = {
        axis: [int(v) if type(v) is float else v for v in _listed(values)]
        for axis, values in table.items()
        if axis != "params"
    }
    if "workload" in known:
        known["workload"] = list(map(_as_labelled, known["workload"]))
    return {axis: tuple(dict.fromkeys(_listed(values))) for axis, values in (known | own).items()}


def _as_labelled(workload: Any) -> str:
    """So that `./model.py:Net` selects the cases of `model.py:Net`."""
    file, colon, name = str(workload).rpartition(":")
    return f"{os.path.normpath(file) if file.endswith('.py') else file}{colon}{name}"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _packages(table: dict[str, Any], at: str) -> tuple[str, ...]:
    return tuple(_read(_requirement, text, f"{at}.packages") for text in table.get("packages", ()))


def _requirement(text: str) -> str:
    try:
        return str(Requirement(text))
    except InvalidRequirement as error:
        raise InputError(f"{text!r} is not a requirement. Write it like timm>=1.0.") from error


def _date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"{text} is not a day of the calendar. Write YYYY-MM-DD.") from error


def _read(parse: Callable[[Any], Value], given: Any, at: str) -> Value:
    try:
        return parse(given)
    except InputError as error:
        raise InputError(f"{at}: {error}") from error
