"""Checking each side's outputs and gradients against its own in float64."""

from speedstats.measure.faults import Inaccurate
from speedstats.measure.side_workloads import given_to
from speedstats.measure.worker_pool import WorkerPool
from speedstats.method.accuracy import assess, precision_of
from speedstats.plan.cases import PlannedCase
from speedstats.results.records import Notice
from speedstats.worker.protocol import CompareWithFloat64


def check(
    pool: WorkerPool, case: PlannedCase
) -> tuple[dict[str, float], dict[str, Inaccurate], tuple[Notice, ...]]:
    """Return the error of each accurate side, the fault of each other side, and warnings."""
    errors, faults, notices = {}, {}, []
    for role in [*pool.groups]:
        dtype = given_to(pool.setups[role], case)["dtype"]
        precision = precision_of(dtype, case.given["device"])
        if not (ranks := pool.ask(role, CompareWithFloat64(precision.rounding))):
            continue
        found = [
            assess({name: vars(each) for name, each in rank.items()}, precision) for rank in ranks
        ]
        if wrong := next((each.faults for each in found if each.faults), None):
            faults[role] = Inaccurate("error", " ".join(wrong), cause=wrong[0].partition(":")[0])
        elif known := [each.error for each in found if each.error is not None]:
            errors[role] = max(known)
        if not ranks[0]:
            message = f"The {role}'s module does not run in float64, so it has no such reference."
            notices.append(Notice(code="reference", message=message))
        elif unchecked := " and ".join(found[0].unchecked):
            notices.append(
                Notice(
                    code="sensitive",
                    message=f"The {unchecked} were not checked against float64: rounding to "
                    f"{dtype} alone could change them beyond recognition.",
                    remedy="A larger batch or image may steady them.",
                )
            )
    return errors, faults, tuple(dict.fromkeys(notices))
