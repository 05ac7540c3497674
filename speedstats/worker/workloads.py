"""Finding a workload's function in a file or a module, and calling it."""

from __future__ import annotations

import hashlib
import importlib
import inspect
import os
import sys
import types
from typing import Any, Dict

from .refusals import Missing, Misused


class CaseView(Dict[str, Any]):
    """What a workload gets as `case`. Both `case.batch_size` and `case["batch_size"]` work."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the case has no {name!r}; it has {', '.join(sorted(self))}")
        return self[name]


class Workload:
    def __init__(self, module: types.ModuleType, name: str, where: str) -> None:
        self._factory = _find(module, name, where)
        self._name = name
        self.takes_case = _takes_case(self._factory, name)
        self.hash = _source_hash(module)

    def make(self, case: CaseView) -> Any:
        made = self._factory(case=case) if self.takes_case else self._factory()
        is_bundle = isinstance(made, (tuple, list)) and len(made) in (2, 3)
        if not callable(made[0] if is_bundle else made):
            raise Misused(
                f"{self._name} returned {type(made).__name__}. It must return a module, "
                "(module, inputs), (module, inputs, loss), or a function that runs one step."
            )
        return made


def import_file(path: str, framework: str | None) -> types.ModuleType:
    """Import a file as `python FILE` would find its neighbours, but not as `__main__`."""
    folder = os.path.dirname(path)
    # In a framework's source tree, the neighbours include an unbuilt copy of the framework.
    shadows_framework = framework is not None and os.path.isdir(os.path.join(folder, framework))
    sys.path.insert(len(sys.path) if shadows_framework else 0, folder)
    if os.path.exists(os.path.join(folder, "__init__.py")) and _has_relative_import(path):
        return _import_from_package(path)
    name = "_workload_" + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    # Compiled from the text: cached bytecode goes by the second, and misses a quick edit.
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def import_module(name: str) -> types.ModuleType:
    """Import by name. What the target has installed wins over the current folder."""
    sys.path.append(os.getcwd())
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise Missing(
                f"There is no module {error.name} in the target or the current folder."
            ) from error
        raise


def _has_relative_import(path: str) -> bool:
    with open(path, "rb") as file:
        return any(line.lstrip().startswith(b"from .") for line in file)


def _import_from_package(path: str) -> types.ModuleType:
    folder, filename = os.path.split(path)
    sys.path.remove(folder)
    parts = [os.path.splitext(filename)[0]]
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    sys.path.insert(0, folder)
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


def _takes_case(factory: Any, name: str) -> bool:
    try:
        signature = inspect.signature(factory)
    except ValueError:  # Built-in functions may have none.
        return False
    takes_case = "case" in signature.parameters
    try:
        signature.bind(**({"case": None} if takes_case else {}))
    except TypeError as error:
        raise Misused(
            f"{name} cannot be called: {error}. "
            "Name a function that needs no argument, or only one called `case`."
        ) from error
    return takes_case


def _source_hash(module: types.ModuleType) -> str | None:
    path = getattr(module, "__file__", None)
    if path is None or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()[:16]
