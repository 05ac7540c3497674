"""Splitting TorchBench's case names into axes. Other tools' files may use these names too."""

import re

from speedstats.formats.entries import param_value
from speedstats.results.records import ParamValue

_MODES = {"eval": "inference", "train": "training"}
_DEVICES = "cpu|cuda|xpu|mps"
_RENAMED = {"bs": "batch_size", "test": "mode"}
_UNSET = ("None", "[]", "")
_OPTIMIZER = re.compile(rf"([^,=]+), ([A-Z]\w*), ({_DEVICES}), (\(pt2\) )?(.+)")
_SUFFIXED = re.compile(r"(.+)-(eval|train)_(\w+)")
_TEST = re.compile(rf"(?:.*::)?test_(eval|train)\[(.+?)-({_DEVICES})(?:-(.+))?\]")


def split_name(name: str) -> tuple[str, dict[str, ParamValue]]:
    """Return the workload and the axes. A name in any other form is a workload without axes."""
    if name.startswith("model="):
        pairs = (part.partition("=") for part in re.split(r", (?=[a-z_]+=)", name))
        found = {_RENAMED.get(key, key): text for key, _, text in pairs if text not in _UNSET}
        found |= {"mode": _MODES.get(found["mode"], found["mode"])} if "mode" in found else {}
        return found.pop("model", name), {key: param_value(text) for key, text in found.items()}
    if match := _OPTIMIZER.fullmatch(name):
        axes = {"optimizer": match[2], "device": match[3], "variant": match[5]}
        return match[1], {**axes, "pt2": bool(match[4])}
    if match := _SUFFIXED.fullmatch(name):
        return match[1], {"mode": _MODES[match[2]], "metric": match[3]}
    if match := _TEST.fullmatch(name):
        rest = {"variant": match[4]} if match[4] else {}
        return match[2], {"mode": _MODES[match[1]], "device": match[3], **rest}
    return name, {}
