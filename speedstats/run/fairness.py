"""Saying where a comparison measures something other than what its reader would take it for."""

from speedstats.frameworks import DEFAULT_FRAMEWORK, find_framework
from speedstats.method.statuses import sides
from speedstats.results.records import Notice
from speedstats.run.state import RunState

_REMEDIES = {
    "eager": "To compare two compilers, add --{role}-execution compile.",
    "as written": "To compare two compilers, wrap its function in torch.compile.",
}


def warn_of_eager_against_compiler(state: RunState) -> None:
    frameworks = {role: find_framework(side.framework) for role, side in state.sides.items()}
    compilers = {role: each for role, each in frameworks.items() if each and each.is_compiler}
    for case in (entry.case for entry in state.entries if entry.case.relative_speed):
        measured = sides(case)
        compiling = [
            own for role, own in compilers.items() if measured[role].compilation not in _REMEDIES
        ]
        for role, own in measured.items():
            is_eager = (
                state.sides[role].framework == DEFAULT_FRAMEWORK and own.compilation in _REMEDIES
            )
            if is_eager and compiling:
                state.warn(
                    Notice(
                        code="eager",
                        message="PyTorch ran one operator at a time, and "
                        f"{compiling[0].display_name} optimizes the whole model.",
                        remedy=_REMEDIES[own.compilation].format(role=role),
                    )
                )
