"""Finding a workload's function in a file or a module, and calling it."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import inspect
import linecache
import os
import sys
import sysconfig
import traceback
import types
from collections.abc import Iterator
from importlib.util import decode_source
from typing import Any

from .case_view import CaseView
from .metrics import Metrics
from .refusals import Missing, Misused, Unsupported
from .subjects.function import awaited

_BUILT_IN_PACKAGE = "_speedstats_models"
_TEXT = "_speedstats_text"


class Workload:
    def __init__(self, module: types.ModuleType, name: str, where: str) -> None:
        """A built-in's `name` is MODULE.FUNCTION, or MODULE.FUNCTION:MODEL for a zoo's."""
        function, _, model = name.partition(":")
        if "." in function:
            part, function = function.rsplit(".", 1)
            module = importlib.import_module(f"{module.__name__}.{part}")
        self._factory = _find(module, function, where)
        if model:
            try:
                self._factory = self._factory(model)
            except LookupError as error:
                raise Missing(str(error)) from error
        self._name = name
        self._parameters = _parameters(self._factory, name)
        self.takes_case = "case" in self._parameters
        self.takes_metrics = "metrics" in self._parameters
        self._module, self._model = module, model

    @property
    def hash(self) -> str | None:
        return (
            file_hash(self._model) if self._name.startswith("onnx:") else _source_hash(self._module)
        )

    def make(self, case: CaseView, metrics: Metrics) -> Any:
        given = {"case": case, "metrics": metrics}
        try:
            made = self._factory(**{name: given[name] for name in self._parameters})
            if inspect.isawaitable(made):
                made = awaited(made)
        except NotImplementedError as error:
            raise Unsupported(str(error) or "The workload raised NotImplementedError.") from error
        is_bundle = isinstance(made, (tuple, list)) and len(made) in (2, 3)
        if not callable(made[0] if is_bundle else made):
            raise Misused(
                f"{self._name} returned {type(made).__name__}. It must return a module, "
                "(module, inputs), (module, inputs, loss), (function, inputs), or a function that "
                "runs one step."
            )
        return made


def split_bundle(made: Any) -> tuple[Any, Any, Any]:
    """Return the module, inputs and loss of a workload, with None for what it left out."""
    parts = [*made, None] if isinstance(made, (tuple, list)) else [made, None, None]
    return parts[0], parts[1], parts[2]


def import_source(source: str, folder: str | None, framework: str | None) -> types.ModuleType:
    """Import the built-in workloads, a file or a module, as `protocol.Load` describes."""
    if folder == source:
        package = sys.modules[_BUILT_IN_PACKAGE] = types.ModuleType(_BUILT_IN_PACKAGE)
        package.__path__ = [source]
        return package
    return _import_file(source, folder, framework) if folder else _import_module(source)


@contextlib.contextmanager
def borrowing(place: str | None) -> Iterator[None]:
    """Report a failed import in another revision's file as a workload that this side lacks.

    An import that fails anywhere else is a fault of this side's own code.
    """
    try:
        yield
    except ImportError as error:
        if traceback.extract_tb(error.__traceback__)[-1].filename != place:
            raise
        raise Missing(
            f"This side has no {os.path.basename(place)}, "
            f"and cannot run the work tree's copy: {error}."
        ) from error


def _import_file(path: str, folder: str, framework: str | None) -> types.ModuleType:
    """Import a file, not as `__main__`, with its neighbours taken from that folder."""
    if not os.path.isfile(path):
        raise Missing(f"This side has no {os.path.basename(path)}.")
    # In a framework's source tree, the neighbours include an unbuilt copy of the framework.
    shadows_framework = framework is not None and os.path.isdir(os.path.join(folder, framework))
    sys.path.insert(len(sys.path) if shadows_framework else _front(folder), folder)
    if os.path.exists(os.path.join(folder, "__init__.py")) and _has_relative_import(path):
        sys.path.remove(folder)
        return _import_from_package(path)
    name = "_workload_" + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    module = sys.modules[name] = types.ModuleType(name)
    # A file that serves both sides finds each side's own data beside it.
    place = module.__file__ = os.path.join(folder, os.path.basename(path))
    with open(path, "rb") as file:
        text = vars(module)[_TEXT] = file.read()
    linecache.cache[place] = (len(text), None, decode_source(text).splitlines(True), place)
    # Cached bytecode is dated to the second and can miss a quick edit, so the text is compiled.
    exec(compile(text, place, "exec", dont_inherit=True), module.__dict__)
    return module


def _import_module(name: str) -> types.ModuleType:
    """Import by name. What the target has installed wins over the current folder."""
    sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise Missing(
                f"There is no module {error.name} in the target or the current folder. "
                "If it is a package, add it to packages under [build] or [targets.NAME]."
            ) from error
        raise


def imported_files() -> dict[str, str]:
    """Return each module's file, except for the standard library and installed submodules."""
    # Calling getattr would make a lazy module load.
    spaces = {
        name: object.__getattribute__(module, "__dict__")
        for name, module in list(sys.modules.items())
        if issubclass(type(module), types.ModuleType) and not name.startswith("_")
    }
    files = {name: space.get("__file__") for name, space in spaces.items()}
    library = os.path.dirname(os.__file__)
    return {
        name: file
        for name, file in files.items()
        if isinstance(file, str) and os.path.isabs(file)
        if ("." not in name if "-packages" in file else not file.startswith(library))
    }


def _front(folder: str) -> int:
    """Return a folder's place on the path: first, but behind what was built from it."""
    site = sysconfig.get_path("purelib")
    is_checkout = folder.startswith(os.path.join(sys.prefix, "")) and site in sys.path
    return sys.path.index(site) + 1 if is_checkout else 0


def _has_relative_import(path: str) -> bool:
    with open(path, "rb") as file:
        return any(line.lstrip().startswith(b"from .") for line in file)


def _import_from_package(path: str) -> types.ModuleType:
    folder, filename = os.path.split(path)
    parts = [os.path.splitext(filename)[0]]
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    sys.path.insert(_front(folder), folder)
    return importlib.import_module(".".join(parts))


def _find(module: types.ModuleType, name: str, where: str) -> Any:
    factory = getattr(module, name, None)
    if factory is None:
        own = [
            key
            for key, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__ and not key.startswith("_")
        ]
        raise Missing(f"{where} has no {name!r}. It defines: {', '.join(own[:20]) or 'nothing'}.")
    if not callable(factory):
        raise Misused(f"{name} is a {type(factory).__name__}. Name a function or a class.")
    return factory


def _parameters(factory: Any, name: str) -> list[str]:
    """List those of `case` and `metrics` that it takes. A `metrics` with a default is its own."""
    try:
        signature = inspect.signature(factory)
    except ValueError:  # Built-in functions may have none.
        return []
    own = signature.parameters
    taken = ["case"] if "case" in own else []
    if "metrics" in own and own["metrics"].default is inspect.Parameter.empty:
        taken.append("metrics")
    try:
        signature.bind(**dict.fromkeys(taken))
    except TypeError as error:
        raise Misused(
            f"{name} cannot be called: {error}. "
            "Name a function that needs no argument but `case` and `metrics`."
        ) from error
    return taken


def _source_hash(module: types.ModuleType) -> str | None:
    text = vars(module).get(_TEXT)
    return file_hash(getattr(module, "__file__", None)) if text is None else _hash(text)


def file_hash(path: str | None) -> str | None:
    if path is None or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return _hash(file.read())


def _hash(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:16]
