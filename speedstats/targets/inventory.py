"""Listing the cached environments, and removing them by name or spec."""

from collections.abc import Callable, Sequence
from datetime import datetime

from rich.filesize import decimal
from tabulate import tabulate

from speedstats.core.errors import InputError
from speedstats.core.paths import cache_dir
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.cache import Environment, environments


def listing() -> str:
    rows = [_row(environment) for environment in environments()]
    if not rows:
        return f"No environments in {cache_dir()}."
    headers = ("name", "spec", "versions", "size", "last used")
    return f"{tabulate(rows, headers, disable_numparse=True)}\n\nIn {cache_dir()}"


def select(names: Sequence[str]) -> list[Environment]:
    """Find environments by name or spec. A spec, such as a wheel's path, can match several."""
    specs = {each: receipt.spec for each in environments() if (receipt := each.receipt())}
    chosen: list[Environment] = []
    for name in names:
        matches = [each for each in environments() if name in (each.name, specs.get(each))]
        if not matches:
            raise InputError(
                f"No environment has the name or spec {name!r}, so nothing was removed. "
                "`speedstats env` lists them."
            )
        chosen += matches
    return list(dict.fromkeys(chosen))


def remove(chosen: Sequence[Environment], say: Callable[[str], None]) -> None:
    busy = []
    for environment in chosen:
        if environment.remove():
            say(f"Removed {environment.name}")
        else:
            busy.append(environment.name)
    if busy:
        raise InputError(
            f"Kept {', '.join(busy)}: in use by a running speedstats. Try again when it has ended."
        )


def _row(environment: Environment) -> tuple[str, ...]:
    size = decimal(environment.size_bytes())
    last_used = environment.last_used()
    used = f"{last_used:%Y-%m-%d %H:%M}" if last_used > datetime.min else ""
    if environment.is_in_use():
        used = "in use"
    if not (receipt := environment.receipt()):
        return (environment.name, "", "incomplete", size, used)
    versions = {name: each.installed_version(receipt.packages) for name, each in FRAMEWORKS.items()}
    versions["Python"] = receipt.python_version
    text = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    return (environment.name, receipt.spec, text, size, used)
