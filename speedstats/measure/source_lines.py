"""Looking up sampled frames in the sides' sources: whose they are, and whether they were edited."""

import ast
import functools
import os
import tokenize
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from speedstats.causes.slow_functions import Line, Stack, State
from speedstats.core.paths import PACKAGE
from speedstats.measure.sampler import Frame, Stacks
from speedstats.results.records import Location
from speedstats.targets.checkout import Checkout, is_installed
from speedstats.targets.git import Repository

_MAX_SOURCE_BYTES = 4 * 2**20
_MODULE = "<module>"


@dataclass(frozen=True)
class _File:
    name: str
    """This is the same on both sides."""
    path: Path
    is_own: bool
    is_in_repository: bool = False

    def location(self, function: str, line: int) -> Location:
        return Location(
            function=function, file=self.name, line=line, is_in_repository=self.is_in_repository
        )


class Sources:
    """The files of one side. Those in its checkout, or in `own_folders`, are the user's."""

    def __init__(self, stacks: Stacks, checkout: Checkout | None, own_folders: Sequence[Path]):
        self._stacks, self._checkout, self._own_folders = stacks, checkout, own_folders
        listed = checkout and Repository(checkout.folder).ask("ls-files", "-z", "--", "*.py")
        self._tracked = {name for name in (listed or "").split("\0") if name}
        paths = {frame.file for stack in stacks for frame in stack}
        self._files = {path: self._identify(own_folders[0] / path) for path in paths}
        self._by_name = {file.name: file.path for file in self._files.values()}
        self._source = functools.cache(_Source)

    def stacks(self, other: "Sources") -> Counter[Stack]:
        """Return the stacks without the worker's frames. One that is importing is left empty."""
        line = functools.cache(lambda frame: self._line(frame, other))
        found: Counter[Stack] = Counter()
        for stack, count in self._stacks.items():
            kept = [f for f in stack if not Path(f.file).is_relative_to(PACKAGE / "worker")]
            is_importing = any(frame.name == "_find_and_load" for frame in stack)
            found[() if is_importing else tuple(map(line, kept))] += count
        return found

    def _line(self, frame: Frame, other: "Sources") -> Line:
        file = self._files[frame.file]
        source = self._source(file.path)
        function = source.owners.get(frame.line, frame.name)
        theirs = other._by_name.get(file.name, file.path if file.is_own else None)
        if other._checkout and file.is_in_repository:
            theirs = other._checkout.folder / file.name
        state, constructor = _compare(
            file, function, source, self._source(theirs) if theirs else None
        )
        return Line(
            location=file.location(function, frame.line),
            text=source.lines.get(frame.line, str(frame.line)),
            is_own=file.is_own and bool(source.lines),
            state=state,
            constructor=constructor,
        )

    def _identify(self, path: Path) -> _File:
        packages = (folder for folder in path.parents if not os.path.isfile(folder / "__init__.py"))
        name = path.relative_to(next(packages, path.parent)).as_posix()
        if self._checkout:
            root = self._checkout.folder
            for tracked in (each for each in self._tracked if f"/{each}".endswith(f"/{name}")):
                # A build installs a copy of the repository's file.
                if root / tracked == path or (
                    is_installed(path) and _is_copy(path, root / tracked)
                ):
                    return _File(tracked, path, is_own=True, is_in_repository=True)
        is_near = any(map(path.is_relative_to, self._own_folders))
        is_library = is_installed(path) or any(p.match("lib/python3*") for p in path.parents)
        return _File(name, path, is_own=is_near and not is_library)


def _compare(
    file: _File, function: str, source: "_Source", other: "_Source | None"
) -> tuple[State, Location | None]:
    """Tell whether a function was edited. If only its class's constructor was, give that edit."""
    if other is None or function not in other.functions:
        return "one side", None
    if not file.is_own:
        return "same", None
    if source.text(function) != other.text(function):
        return "edited", None
    constructor = f"{function.rpartition('.')[0]}.__init__"
    if source.text(constructor) == other.text(constructor):
        return "same", None
    line = source.first_edit(constructor, other)
    return "edited", file.location(constructor, line) if line else None


def _is_copy(path: Path, original: Path) -> bool:
    return path.is_file() and original.is_file() and path.read_bytes() == original.read_bytes()


class _Source:
    """A file's lines and functions. A file that cannot be read has none."""

    def __init__(self, path: Path) -> None:
        self.lines: dict[int, str] = {}
        self.owners: dict[int, str] = {}
        """This maps each line to the innermost function that holds it."""
        self.functions: dict[str, dict[int, str]] = {}
        """These are each function's own lines by their numbers, without comments."""
        try:
            if not path.is_file() or path.stat().st_size > _MAX_SOURCE_BYTES:
                return
            with tokenize.open(path) as file, warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text := file.read())
        except (OSError, SyntaxError, ValueError, RecursionError):
            return
        self.lines = dict(enumerate(map(str.strip, text.split("\n")), 1))
        self.owners = dict.fromkeys(self.lines, _MODULE)
        self._note_functions(tree.body, "")
        for number, line in enumerate(text.split("\n"), 1):
            if self.lines[number] and not self.lines[number].startswith("#"):
                self.functions.setdefault(self.owners[number], {})[number] = line.rstrip()

    def text(self, function: str) -> list[str]:
        return [*self.functions.get(function, {}).values()]

    def first_edit(self, function: str, other: "_Source") -> int | None:
        """Return the first of a function's lines that differs, or its last if it was cut short."""
        own, theirs = self.functions.get(function, {}), iter(other.text(function))
        edits = (number for number, text in own.items() if text != next(theirs, None))
        return next(edits, max(own, default=None))

    def _note_functions(self, nodes: Iterable[ast.AST], prefix: str) -> None:
        for node in nodes:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                first = min(each.lineno for each in (node, *node.decorator_list))
                lines = range(first, (node.end_lineno or first) + 1)
                self.owners |= dict.fromkeys(lines, prefix + node.name)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                self._note_functions(node.body, f"{prefix}{node.name}.")
            elif not isinstance(node, ast.expr):
                self._note_functions(ast.iter_child_nodes(node), prefix)
