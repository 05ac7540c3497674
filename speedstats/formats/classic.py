"""The "Speed stats" text of OneFlow's CI, which holds both sides."""

import re
from collections.abc import Iterator
from dataclasses import replace

from speedstats.formats import entries
from speedstats.formats.source import Source
from speedstats.results.records import ParamValue, Result, Side

TOOL = "Speed stats text"
_ROLES = {"pytorch": "baseline", "oneflow": "candidate"}
_FRAMEWORKS = {"pytorch": "torch", "oneflow": "oneflow"}
_NUMBER = r"\d{1,18}(?:\.\d+)?"
_TIMED = re.compile(
    rf"\b(?P<side>oneflow|pytorch|baseline|candidate) (?P<name>[^:\n]{{1,200}}) "
    rf"time: {_NUMBER}m?s \(= (?P<total>{_NUMBER})(?P<unit>m?s) / (?P<steps>[1-9]\d{{0,15}})"
    rf"(?P<rest>,[^\n)]{{0,999}})?\)",
    re.IGNORECASE,
)
_UNTIMED = re.compile(
    r"^No (?P<side>baseline|candidate) result for (?P<name>[^,\n]+)"
    r"(?P<rest>,.*)?, (?P<why>[a-z ]+)",
    re.MULTILINE,
)
_PHRASES: dict[str, dict[str, ParamValue]] = {
    "backward is enabled": {},
    "backward is disabled": {"mode": "inference"},
    "ddp": {},
    "ddp_broadcast_buffers is disabled": {"broadcast_buffers": False},
}


def read(source: Source) -> tuple[Result, Result] | None:
    text = source.text
    if source.document is not None or not (_TIMED.search(text) or _has_title(text)):
        return None
    found = list(_entries(text))
    gpu = re.search(r"(?im)^GPU Name: *(\S.*?) *\r?$", text)
    machine = entries.machine_of(accelerator=gpu[1] if gpu else None)

    def run(role: str) -> Result:
        lines = [(side, entry) for side, entry in found if _ROLES.get(side, side) == role]
        framework = next((_FRAMEWORKS[side] for side, _ in lines if side in _FRAMEWORKS), None)
        side: Side = replace(entries.side_of(source, TOOL), framework=framework)
        return entries.to_run((entry for _, entry in lines), side, machine)

    return run("baseline"), run("candidate")


def _has_title(text: str) -> bool:
    return bool(re.match(r"(?i)\W{0,100}(?:details>\W*summary>)?speed stats:", text[:200]))


def _entries(text: str) -> Iterator[tuple[str, entries.Entry]]:
    for line in _TIMED.finditer(text):
        # The time before the brackets has too few digits.
        time = float(line["total"]) / int(line["steps"])
        entry = replace(_entry(line), unit=line["unit"].lower(), trials=[[time]])
        yield line["side"].lower(), entry
    for line in _UNTIMED.finditer(text):
        if line["why"] != "missing":
            status = "skipped" if line["why"].startswith("not ") else entries.status_of(line["why"])
            yield line["side"], replace(_entry(line), status=status, message=line["why"])


def _entry(line: re.Match[str]) -> entries.Entry:
    params: dict[str, ParamValue] = {}
    rest = re.sub(
        r"\[([\d, ]+)\]", lambda m: "x".join(re.findall(r"\d+", m[1])), line["rest"] or ""
    )
    for part in filter(None, (each.strip() for each in rest.lower().split(","))):
        key, equals, text = part.partition("=")
        fallback = {key.replace(" ", "_"): entries.param_value(text) if equals else True}
        params |= _PHRASES.get(part, fallback)
    name = line["name"].strip()
    case_id = entries.case_id(name, params)
    if "input_shape" in params:
        params["batch_size"] = entries.param_value(str(params["input_shape"]).partition("x")[0])
    return entries.Entry(id=case_id, workload=name, params=params)
