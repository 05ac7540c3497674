"""Choosing the kind of device from what each side's framework sees."""

from collections.abc import Mapping, Sequence

from speedstats.core.errors import InputError
from speedstats.plan.options import Device

_BEST_FIRST: tuple[Device, ...] = ("cuda", "xpu", "mps")


def choose_device(
    wanted: Device | None, world_size: int, seen: Mapping[str, Mapping[str, Sequence[str]]]
) -> Device:
    """`seen` has, for each role, the names of the devices of each kind.

    `world_size` is the smallest of any case. A case that needs more devices is only unsupported.
    """
    shared = (kind for kind in _BEST_FIRST if seen and all(s.get(kind) for s in seen.values()))
    device = wanted or next(shared, "cpu")
    if device == "cpu":
        return device
    for role, devices in seen.items():
        count = len(devices.get(device, ()))
        if not count:
            is_seen_by_other = any(each.get(device) for each in seen.values())
            subject = f"The {role} sees no" if is_seen_by_other else "No build under test sees any"
            raise InputError(
                f"{subject} {device} device. Use --device cpu, or a build and a machine "
                "that have one; `speedstats doctor` lists what each framework sees."
            )
        if count < world_size:
            raise InputError(
                f"--world-size {world_size} needs {world_size} {device} devices, one for each "
                f"rank, and the {role} sees {count}. Use --world-size {count}, or --device cpu."
            )
    return device
