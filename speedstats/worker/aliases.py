"""Running a model file that was written for PyTorch under OneFlow, and the other way round."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType
from typing import Any


class _Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, alias: str, real: str) -> None:
        self._alias = alias
        self._real = real

    def find_spec(
        self, fullname: str, path: Any = None, target: Any = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname.partition(".")[0] != self._alias or not _is_import_statement():
            return None
        # While it loads, a framework may try the other as an optional dependency.
        loading = getattr(sys.modules.get(self._real), "__spec__", None)
        if getattr(loading, "_initializing", False):
            return None
        return importlib.machinery.ModuleSpec(fullname, self)

    def exec_module(self, module: ModuleType) -> None:
        # The import system hands out whatever is in sys.modules afterwards, so the real module
        # keeps its own name and spec.
        real_name = self._real + module.__name__[len(self._alias) :]
        sys.modules[module.__name__] = importlib.import_module(real_name)


def _is_import_statement() -> bool:
    """Tell an import from `importlib.util.find_spec`, which asks what is really installed."""
    frame = sys._getframe(2).f_back
    return frame is None or frame.f_code.co_name != "find_spec"


def install(alias: str, real: str) -> None:
    """From now on `import alias.x` gives `real.x`. Nothing is imported until then."""
    sys.meta_path.insert(0, _Alias(alias, real))
