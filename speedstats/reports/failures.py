"""Failures in Markdown, grouped by signature, with the models and settings that they affect."""

from collections.abc import Mapping, Sequence

from speedstats.causes.regressions import by_signature
from speedstats.core.text import clipped, counted, log_tail
from speedstats.reports.findings import workloads
from speedstats.reports.markdown import log_text
from speedstats.reports.markup import blocks, escape, grid, overflow
from speedstats.results.records import Case

_AXES = ("suite", "dtype", "mode", "scenario")
_MODELS_IN_A_CELL = 3


def by_signature_text(cases: Sequence[Case], most: int) -> str:
    """Describe the failures. `most` limits the signatures and the lines under them."""
    groups = [*by_signature(cases).items()]
    shown = groups[: max(most // 5, 1)]
    texts = [_signature_text(text, group, max(most // len(shown), 1)) for text, group in shown]
    return blocks(*texts, overflow(groups, len(shown)))


def checklist(models: Mapping[str, bool], most: int) -> str:
    """Return a task list from each name and whether it is ticked. Open items come first."""
    names = sorted(models, key=lambda name: (models[name], name.casefold()))
    lines = [f"- [{'x' if models[name] else ' '}] {escape(name, 200)}" for name in names[:most]]
    return blocks("\n".join(lines), overflow(names, most))


def _signature_text(signature: str, cases: Sequence[Case], most: int) -> str:
    fault = cases[0].candidate.fault
    return blocks(
        f"**{counted(len(cases), 'case')}:** {escape(signature)}",
        escape(fault.message) if fault and fault.message != signature else "",
        checklist(dict.fromkeys(workloads(cases), False), most),
        _axes_table(cases, most),
        log_text(log_tail(fault.log)) if fault else "",
    )


def _axes_table(cases: Sequence[Case], most: int) -> str:
    axes = [axis for axis in _AXES if any(axis in case.params for case in cases)]
    places: dict[tuple[str, ...], list[Case]] = {}
    for case in cases:
        places.setdefault(tuple(str(case.params.get(axis, "")) for axis in axes), []).append(case)
    rows = []
    for place, group in sorted(places.items()):
        names = [clipped(name, 60) for name in workloads(group)]
        for start in range(0, len(names), _MODELS_IN_A_CELL):
            rows.append((*place, ", ".join(names[start : start + _MODELS_IN_A_CELL])))
    return blocks(grid([*axes, "models"], rows[:most]), overflow(rows, most)) if axes else ""
