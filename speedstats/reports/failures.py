"""Failures in Markdown: by signature, each with its models and where they fail."""

from collections.abc import Mapping, Sequence

from speedstats.causes.regressions import by_signature
from speedstats.core.text import clipped, counted, log_tail
from speedstats.reports.findings import workloads
from speedstats.reports.markdown import log_text
from speedstats.reports.markup import blocks, escape, grid
from speedstats.results.records import Case

_AXES = ("suite", "dtype", "mode", "scenario")
_MODELS_IN_A_CELL = 3


def by_signature_text(cases: Sequence[Case], most: int) -> str:
    """`most` bounds the signatures, and the lines under them."""
    groups = [*by_signature(cases).items()]
    shown = groups[: max(most // 5, 1)]
    each = max(most // len(shown), 1) if shown else 0
    return blocks(*(_group(text, own, each) for text, own in shown), more(groups, len(shown)))


def checklist(models: Mapping[str, bool], most: int) -> str:
    """Each name, and whether it is ticked. The open ones come first."""
    names = sorted(models, key=lambda name: (models[name], name.casefold()))
    lines = [f"- [{'x' if models[name] else ' '}] {escape(name, 200)}" for name in names[:most]]
    return blocks("\n".join(lines), more(names, most))


def more(things: Sequence[object], most: int) -> str:
    return f"There is no room for {len(things) - most} more." if len(things) > most else ""


def _group(signature: str, cases: Sequence[Case], most: int) -> str:
    fault = cases[0].candidate.fault
    return blocks(
        f"**{counted(len(cases), 'case')}:** {escape(signature)}",
        escape(fault.message) if fault and fault.message != signature else "",
        checklist(dict.fromkeys(workloads(cases), False), most),
        _places(cases, most),
        log_text(log_tail(fault.log)) if fault else "",
    )


def _places(cases: Sequence[Case], most: int) -> str:
    axes = [axis for axis in _AXES if any(axis in case.params for case in cases)]
    places: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        places.setdefault(tuple(str(case.params.get(axis, "")) for axis in axes), []).append(case)
    rows = [
        (*place, ", ".join(names[start : start + _MODELS_IN_A_CELL]))
        for place, own in sorted(places.items())
        for names in [[clipped(name, 60) for name in workloads(own)]]
        for start in range(0, len(names), _MODELS_IN_A_CELL)
    ]
    return blocks(grid([*axes, "models"], rows[:most]), more(rows, most)) if axes else ""
