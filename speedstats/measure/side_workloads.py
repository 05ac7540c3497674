"""What a side loads for a workload: that workload, one of its own, a twin, or an ONNX file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from speedstats.core.paths import bundled
from speedstats.frameworks import find_framework
from speedstats.measure.launch import SideSetup
from speedstats.plan.cases import PlannedCase
from speedstats.plan.workloads import Workload, for_generation


def loaded_by(setup: SideSetup, workload: Workload) -> Workload:
    """For an exported module the result has no name, since each case has a file of its own."""
    own, framework = setup.workload or workload, find_framework(setup.target.framework)
    if setup.workload and own.is_built_in and workload.name.startswith("generation."):
        own = for_generation(own)
    if own.kind == "onnx":
        checkout, file = setup.target.checkout, Path(own.source)
        return running_onnx(own, checkout.source_of(file) if checkout else file)
    if is_exported(setup, workload):
        return running_onnx(own, None)
    if framework and framework.twins and own.is_built_in:
        name = own.name if own.name in framework.twins else "lacking"
        return replace(own, source=str(bundled("models")), name=f"twins.{name}")
    return own


def running_onnx(workload: Workload, file: Path | None) -> Workload:
    source = str(bundled("models") / "onnx_file.py")
    return replace(workload, source=source, is_file=True, name=f"onnx:{file}" if file else "")


def is_exported(setup: SideSetup, workload: Workload) -> bool:
    return (setup.workload or workload).label in setup.exported


def given_to(setup: SideSetup, case: PlannedCase) -> dict[str, Any]:
    """Return the case as that side's workload gets it."""
    scenario = "performance" if case.scenario == "startup" else case.scenario
    return {**case.given, "scenario": scenario, **setup.overrides}
