"""What the user typed as a workload, understood without importing anything."""

import ast
import difflib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from speedstats.core.errors import InputError
from speedstats.core.paths import bundled
from speedstats.core.redaction import without_secrets
from speedstats.plan.proposals import has_benchmarks, suggestion

Kind = Literal[
    "convolutional", "patches", "text", "loader", "zoo", "own", "onnx", "command", "pytest"
]

BUILT_IN: dict[str, tuple[str, Kind]] = {
    "resnet18": ("resnet", "convolutional"),
    "resnet50": ("resnet", "convolutional"),
    "mobilenet_v2": ("mobilenet", "convolutional"),
    "vit_tiny": ("attention", "patches"),
    "gpt_mini": ("attention", "text"),
    "image_loader": ("loader", "loader"),
}
"""Each name is a function in that module of `models/`."""
DEFAULT = "resnet50"
ZOO_PACKAGES = {"torchvision": "torchvision", "timm": "timm", "hf": "transformers"}
FORMS = (
    f"A workload is {', '.join(BUILT_IN)}, torchvision:NAME, timm:NAME, hf:NAME, FILE.py:NAME, "
    "package.module:NAME, FILE.onnx, cmd:COMMAND or pytest:ARGUMENTS."
)
OUT = "{out}"
_PROGRAMS: dict[str, Kind] = {"cmd": "command", "pytest": "pytest"}
_MAX_COMMAND_CHARACTERS = 1500
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True, kw_only=True)
class Workload:
    label: str
    """A case's id starts with this. It holds no absolute path."""
    source: str
    """An absolute path, a module's name, a command, or pytest's arguments."""
    is_file: bool
    name: str
    kind: Kind = "own"
    folder: Path | None = None
    """A command or pytest runs in this folder, or in a side's copy of it."""

    @property
    def is_program(self) -> bool:
        """A command or a pytest suite has no axes, and lists its own cases."""
        return self.kind in _PROGRAMS.values()

    @property
    def is_built_in(self) -> bool:
        """The models of a zoo count as built in."""
        return self.kind not in ("own", "onnx") and not self.is_program

    @property
    def package(self) -> str | None:
        """The package that a target needs for it, besides the framework."""
        return ZOO_PACKAGES[self.label.partition(":")[0]] if self.kind == "zoo" else None


def parse_workloads(
    texts: Sequence[str],
    top: Path,
    *,
    is_typed: bool,
    must_exist: bool = True,
    commands: Mapping[str, str] = {},
) -> dict[str, Workload]:
    """Map each text to its workload. Labels are relative to `top`, and so are configured paths.

    `commands` are the configuration's, by name.
    """
    start = Path.cwd() if is_typed else top
    found = {
        text: _program(text, start, top, commands) or _parse(text, start, top, must_exist)
        for text in dict.fromkeys(texts)
    }
    by_label: dict[str, Workload] = {}
    for workload in found.values():
        if by_label.setdefault(workload.label, workload) != workload:
            raise InputError(
                f"Two workloads would both be called {workload.label}. "
                "Rename one, or run from a folder that holds both."
            )
    return found


def _program(text: str, start: Path, top: Path, commands: Mapping[str, str]) -> Workload | None:
    prefix, colon, rest = text.partition(":")
    kind, rest = _PROGRAMS.get(prefix) if colon else None, rest.strip()
    is_named = kind == "command" and rest in commands
    source = commands[rest] if is_named else rest
    if "\0" in text + source:
        raise InputError(f"The workload {text!r} holds a null character. {FORMS}")
    if not kind:
        return None
    if len(rest) > _MAX_COMMAND_CHARACTERS or (kind == "command" and not rest):
        raise InputError(
            f"A command must have 1 to {_MAX_COMMAND_CHARACTERS} characters. "
            "Give a longer one a name under [commands]."
        )
    try:
        shlex.split(rest if kind == "pytest" else "")
    except ValueError as error:
        raise InputError(f"The arguments in {text!r} cannot be split: {error}.") from error
    return Workload(
        label=without_secrets(f"{prefix}:{rest}"),
        source=source,
        is_file=False,
        name=rest if is_named else "",
        kind=kind,
        folder=top if is_named else start,
    )


def _parse(text: str, start: Path, top: Path, must_exist: bool) -> Workload:
    if text in BUILT_IN:
        module, kind = BUILT_IN[text]
        source = str(bundled("models"))
        return Workload(label=text, source=source, is_file=True, name=f"{module}.{text}", kind=kind)
    if zoo := re.fullmatch(rf"({'|'.join(ZOO_PACKAGES)}):(\S+)", text):
        return _from_zoo(zoo[1], zoo[2], start)
    if text.lower().endswith(".onnx"):
        path = Path(os.path.abspath(start / os.path.expanduser(text)))
        if must_exist:
            _require_model(path, text)
        return Workload(
            label=_shown(path, top), source=str(path), is_file=True, name="", kind="onnx"
        )
    source, _, name = text.rpartition(":")
    if name.isidentifier() and "::" not in text and (source.endswith(".py") or "/" in source):
        path = Path(os.path.abspath(start / os.path.expanduser(source)))
        if must_exist:
            _require_name(_content(path, source), name, source)
        if name.startswith("test") and has_benchmarks(path):
            meant = shlex.quote(f"pytest:{shlex.quote(f'{source}::{name}')}")
            raise InputError(f"{name} is in a file of pytest-benchmark tests. Write {meant}.")
        return Workload(
            label=f"{_shown(path, top)}:{name}", source=str(path), is_file=True, name=name
        )
    if name.isidentifier() and all(part.isidentifier() for part in source.split(".")):
        return Workload(label=text, source=source, is_file=False, name=name)
    meant = suggestion(text, start)
    if text.endswith(".py") and not meant.startswith("pytest:") and (not meant or " " not in text):
        other = f", or to time the whole script, {shlex.quote(meant)}" if meant else ""
        raise InputError(f"The workload {text} names no function. Write {text}:NAME{other}.")
    if meant:
        raise InputError(f"{text!r} is not a workload. To run it, write {shlex.quote(meant)}.")
    close = difflib.get_close_matches(text.lower(), BUILT_IN, 1)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise InputError(f"Unknown workload {text!r}. {hint}{FORMS}")


def for_generation(workload: Workload) -> Workload:
    """Return the built-in workload that generates text with that model."""
    if workload.kind != "text" and not workload.name.startswith("hf:"):
        raise InputError(f"{workload.label} generates no text. Use gpt_mini or hf:NAME.")
    name = workload.label if workload.kind == "text" else workload.name
    return replace(workload, source=str(bundled("models")), name=f"generation.{name}")


def _from_zoo(zoo: str, model: str, start: Path) -> Workload:
    folder = Path(os.path.abspath(start / os.path.expanduser(model)))
    is_local = zoo == "hf" and os.path.isfile(folder / "config.json")
    return Workload(
        label=f"{zoo}:{folder.name if is_local else model}",
        source=str(bundled("models") / "zoos.py"),
        is_file=True,
        name=f"{zoo}:{folder if is_local else model}",
        kind="zoo",
    )


def _shown(path: Path, top: Path) -> str:
    return str(path.relative_to(top)) if path.is_relative_to(top) else path.name


def _require_model(path: Path, text: str) -> None:
    start = _content(path, text, len(_LFS_POINTER))
    if start == _LFS_POINTER:
        raise InputError(f"{text} is only a pointer of Git LFS. Run git lfs pull.")
    if not start:
        raise InputError(f"{text} is empty. Export or download the model again.")


def _content(path: Path, text: str, most: int = -1) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"The workload's file {text} is not a regular file. {FORMS}")
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(
            f"Cannot read the workload's file {text}: {error.strerror}. Check the path."
        ) from error


def _require_name(content: bytes, name: str, where: str) -> None:
    """Catch a typo before anything is installed. What it cannot tell is left to the worker."""
    try:
        tree = ast.parse(content)
    except (SyntaxError, ValueError, RecursionError):  # The target's Python may be newer.
        return
    nodes = list(ast.walk(tree))
    words = {getattr(node, key, None) for node in nodes for key in ("name", "asname", "id")}
    if not words & {name, "*", "globals", "setattr", "exec", "__getattr__"}:
        own = [each.name for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
        public = [each for each in own if not each.startswith("_")][:20]
        raise InputError(f"{where} has no {name!r}. It defines: {', '.join(public) or 'nothing'}.")
