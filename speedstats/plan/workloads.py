"""What the user typed as a workload, understood without importing anything."""

import ast
import difflib
import os
from dataclasses import dataclass
from pathlib import Path

from speedstats.errors import InputError
from speedstats.paths import bundled

BUILT_IN = {"resnet50": "resnet.py"}
"""Each name is a function in that file of `models/`."""
DEFAULT = "resnet50"
FORMS = f"A workload is {', '.join(BUILT_IN)}, FILE.py:NAME or package.module:NAME."
_ZOOS = ("torchvision", "timm", "hf")


@dataclass(frozen=True, kw_only=True)
class Workload:
    label: str
    """What a case's id starts with. It holds no absolute path."""
    source: str
    """An absolute path, or a module's name."""
    is_file: bool
    name: str
    is_built_in: bool = False


def parse_workloads(texts: tuple[str, ...]) -> list[Workload]:
    by_label: dict[str, Workload] = {}
    for workload in map(parse_workload, texts or (DEFAULT,)):
        if by_label.setdefault(workload.label, workload) != workload:
            raise InputError(
                f"Two workloads would both be called {workload.label}. "
                "Rename one, or run from a folder that holds both."
            )
    return list(by_label.values())


def parse_workload(text: str) -> Workload:
    if text in BUILT_IN:
        source = str(bundled("models") / BUILT_IN[text])
        return Workload(label=text, source=source, is_file=True, name=text, is_built_in=True)
    source, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise InputError(f"The workload {text} names no function. Write {text}:NAME.")
    if source in _ZOOS:
        raise InputError(
            f"{source}: models are not built in. Return the model from a function of your own, "
            "and name that as FILE.py:NAME."
        )
    if name.isidentifier() and (source.endswith(".py") or "/" in source):
        return _from_file(source, name)
    if name.isidentifier() and all(part.isidentifier() for part in source.split(".")):
        return Workload(label=text, source=source, is_file=False, name=name)
    close = difflib.get_close_matches(text.lower(), BUILT_IN, 1)
    hint = f"Did you mean {close[0]}? " if close else ""
    raise InputError(f"Unknown workload {text!r}. {hint}{FORMS}")


def _from_file(text: str, name: str) -> Workload:
    path = Path(os.path.abspath(os.path.expanduser(text)))
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"The workload's file {text} is not a regular file. {FORMS}")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read the workload's file {text}: {error.strerror}. Check the path."
        ) from error
    _require_name(content, name, text)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path.name
    return Workload(label=f"{shown}:{name}", source=str(path), is_file=True, name=name)


def _require_name(content: bytes, name: str, where: str) -> None:
    """Catches a typo before anything is installed. What it cannot tell is left to the worker."""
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
