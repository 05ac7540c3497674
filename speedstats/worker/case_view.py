"""The case, as a workload gets it."""

from __future__ import annotations

from typing import Any, Dict


class CaseView(Dict[str, Any]):
    """A workload gets this as `case`. Both `case.batch_size` and `case["batch_size"]` work.

    It notes what is read, since a setting that a workload ignores would make the sides the same.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._unread = set(super().keys())

    def unread(self) -> list[str]:
        return sorted(self._unread)

    def __getitem__(self, name: str) -> Any:
        self._unread.discard(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self._unread.discard(name)
        return super().get(name, default)

    def __iter__(self) -> Any:
        self._unread.clear()
        return super().__iter__()

    def items(self) -> Any:
        self._unread.clear()
        return super().items()

    def __reduce__(self) -> Any:
        return CaseView, (dict(self),)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the case has no {name!r}; it has {', '.join(sorted(self))}")
        return self[name]
