"""Finding what a repository already has to measure, and the form of workload that runs it."""

import ast
import fnmatch
import os
import shlex
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

_TEST_FILES = ("test_*.py", "*_test.py")
_MAX_FILE_BYTES = 2**20
_MAX_FILES = 20_000


def pytest_workloads(root: Path, files: Iterable[str]) -> list[str]:
    """Propose one workload for each top folder that has tests which take `benchmark`."""
    groups: dict[str, list[PurePosixPath]] = {}
    for file in map(PurePosixPath, files):
        if has_benchmarks(root / file):
            groups.setdefault(file.parts[0], []).append(file)
    return [f"pytest:{shlex.join(_arguments(own))}" for own in groups.values()]


def script_workloads(root: Path, files: Iterable[str]) -> list[str]:
    """Propose the scripts whose names say that they are benchmarks."""
    named = (file for file in files if "bench" in PurePosixPath(file).name.lower())
    scripts = (file for file in named if not has_benchmarks(root / file))
    return [command for file in scripts if (command := _command(root / file, file))]


def suggestion(text: str, start: Path) -> str:
    """Return the workload that the user probably meant by a path or a command, or nothing."""
    path = start / os.path.expanduser(text.partition("::")[0])
    if os.path.isdir(path):
        files = (file for _, file in zip(range(_MAX_FILES), path.rglob("*.py"), strict=False))
        return f"pytest:{shlex.quote(text)}" if any(map(has_benchmarks, files)) else ""
    if has_benchmarks(path):
        return f"pytest:{shlex.quote(text)}"
    if os.path.isfile(path):
        return _command(path, text)
    first, *others = text.split() or [""]
    return (f"pytest:{' '.join(others)}" if first == "pytest" else f"cmd:{text}") if others else ""


def has_benchmarks(path: Path) -> bool:
    text = _text(path) if path.suffix == ".py" else b""
    if b"benchmark" not in text:
        return False
    return any(
        isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.name.startswith("test")
        and "benchmark" in [each.arg for each in node.args.args + node.args.kwonlyargs]
        for node in ast.walk(_tree(text))
    )


def _arguments(files: list[PurePosixPath]) -> list[str]:
    """Name their common folder, unless pytest would not find them in it by their names."""
    is_found = all(any(fnmatch.fnmatch(f.name, each) for each in _TEST_FILES) for f in files)
    return [os.path.commonpath(files)] if is_found else [*map(str, files)]


def _command(path: Path, typed: str) -> str:
    if path.suffix != ".py":
        if path.suffix == ".sh":
            return f"cmd:bash {shlex.quote(typed)}"
        is_program = path.is_file() and os.access(path, os.X_OK)
        return f"cmd:{shlex.quote(os.path.join('.', typed))}" if is_program else ""
    does_work = (ast.If, ast.For, ast.While, ast.With)
    is_script = any(
        isinstance(node, does_work)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
        for node in _tree(_text(path)).body
    )
    return f"cmd:python {shlex.quote(typed)}" if is_script else ""


def _text(path: Path) -> bytes:
    try:
        is_readable = path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES
        return path.read_bytes() if is_readable else b""
    except OSError:
        return b""


def _tree(text: bytes) -> ast.Module:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.parse("")
