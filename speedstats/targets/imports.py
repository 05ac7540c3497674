"""Finding the modules that a workload will lack, without running it or building its project.

What is found is only ever a warning, since a build may install or generate any module.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from speedstats.core import children
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.checkout import Checkout
from speedstats.targets.git import Repository
from speedstats.targets.interpreter import ProbeFailed, run_probe
from speedstats.targets.variables import interpreter_environment

_TIMEOUT_S = 30
_SOURCE_FOLDERS = (".", "src", "python")
_PROGRAM = """
import importlib.util, json, sys
lacks = lambda name: name not in sys.modules and not importlib.util.find_spec(name)
print("\\nspeedstats-probe " + json.dumps([name for name in sys.argv[1:] if lacks(name)]))
"""


@dataclass(frozen=True)
class EntryPoints:
    """The workloads start from these files of the work tree, and from these modules."""

    files: Sequence[Path] = ()
    modules: Sequence[str] = ()


def missing_modules(
    entries: EntryPoints, checkout: Checkout, pythons: Iterable[Path], env: Mapping[str, str]
) -> dict[str, str]:
    """Map each module that none of the interpreters has to the name of a file that imports it."""
    importers = _imports(entries, checkout)
    # A worker lets one framework stand in for another.
    aliases = {each.name for each in FRAMEWORKS.values() if each.auto_detect}
    missing = sorted(importers.keys() - _own_names(checkout) - aliases)
    for python in pythons:
        command = [str(python), "-c", _PROGRAM, *missing]
        try:
            with children.scratch_folder() as empty:
                variables = interpreter_environment(python, env)
                missing = missing and run_probe(command, variables, _TIMEOUT_S, empty)
        except ProbeFailed:
            return {}
    return {name: importers[name].name for name in missing}


def imported_by(entries: EntryPoints, folder: Path) -> set[str]:
    """Return the top-level modules that the workloads import from outside of their own code."""
    roots = [*(folder / name for name in _SOURCE_FOLDERS), *(f.parent for f in entries.files)]
    return set(_followed([*entries.files], entries.modules, roots))


def used_in_function(file: Path, name: str) -> set[str]:
    """Return the top-level modules that a function imports, or whose imported names it uses."""
    statements = _statements(file)
    nodes = [
        n for each in statements if getattr(each, "name", None) == name for n in ast.walk(each)
    ]
    words = {node.id for node in nodes if isinstance(node, ast.Name)}
    for each in statements:
        aliases = each.names if isinstance(each, ast.Import | ast.ImportFrom) else []
        aliases[:] = [a for a in aliases if (a.asname or a.name.partition(".")[0]) in words]
    imports = _imports_among([*nodes, *statements])
    return {module.partition(".")[0] for module, level in imports if not level}


def _imports(entries: EntryPoints, checkout: Checkout) -> dict[str, Path]:
    """Follow the repository's own modules. Map each other top-level module to its importer."""
    roots = [checkout.folder / name for name in _SOURCE_FOLDERS]
    starts = [file for file in entries.files if not checkout.borrows(file)]
    roots += [checkout.map_path(file.parent) for file in starts]
    return _followed([*map(checkout.source_of, starts)], entries.modules, roots)


def _followed(files: list[Path], modules: Iterable[str], roots: Sequence[Path]) -> dict[str, Path]:
    files += [file for name in modules for file in _files_of(name, roots)]
    importers: dict[str, Path] = {}
    for file in files:  # The list grows as modules are found.
        for name, level in _imports_among(_statements(file)):
            own = _files_of(name, file.parents[level - 1 : level] if level else roots)
            files += [each for each in own if each not in files]
            if not (own or level):
                importers.setdefault(name.partition(".")[0], file)
    return importers


def _statements(file: Path) -> list[ast.stmt]:
    """Return the statements that are in no block or function."""
    try:
        return ast.parse(file.read_bytes()).body if file.is_file() else []
    except (OSError, SyntaxError, ValueError, RecursionError):
        return []


def _imports_among(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, int]]:
    """Yield each imported module and its number of leading dots."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((each.name, 0) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            yield from ((prefix + each.name, node.level) for each in node.names)


def _files_of(module: str, roots: Iterable[Path]) -> list[Path]:
    """Return the files that importing a module runs: those of its packages, and its own."""
    parts = module.split(".")
    stems = [root.joinpath(*parts[: end + 1]) for root in roots for end in range(len(parts))]
    forms = (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")))
    return list(dict.fromkeys(filter(Path.is_file, forms)))


def _own_names(checkout: Checkout) -> set[str]:
    """Any file or folder of the repository may become a module, as `fast.pyx` does."""
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    listed = (
        Repository(each).ask(*listing) or "" for each in (checkout.folder, checkout.work_tree)
    )
    parts = {part for names in listed for part in names.replace("\0", "/").split("/")}
    return {part.partition(".")[0] for part in parts}
