"""The cached environments as a user sees them: a table, and removal by name or spec."""

from collections.abc import Callable, Sequence

from rich.filesize import decimal
from tabulate import tabulate

from speedstats.core.errors import InputError
from speedstats.core.paths import cache_dir
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets.store import Environment, environments


def listing() -> str:
    rows = [_row(environment) for environment in environments()]
    if not rows:
        return f"No environments in {cache_dir()}."
    headers = ("name", "spec", "versions", "size", "last used")
    return f"{tabulate(rows, headers, disable_numparse=True)}\n\nIn {cache_dir()}"


def select(names: Sequence[str]) -> list[Environment]:
    """The environments with these names or specs. One spec may have several, as wheels do."""
    chosen: list[Environment] = []
    for name in names:
        matches = [each for each in environments() if name in _names_of(each)]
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


def _names_of(environment: Environment) -> tuple[str, ...]:
    receipt = environment.receipt()
    return (environment.name, receipt.spec) if receipt else (environment.name,)


def _row(environment: Environment) -> tuple[str, ...]:
    size = decimal(environment.size_bytes())
    last_used = environment.last_used()
    used = f"{last_used:%Y-%m-%d %H:%M}" if last_used else ""
    used = "in use" if environment.is_in_use() else used
    if not (receipt := environment.receipt()):
        return (environment.name, "", "incomplete", size, used)
    frameworks = [
        f"{name} {version}"
        for name, framework in FRAMEWORKS.items()
        if (version := framework.installed_version(receipt.packages))
    ]
    versions = ", ".join([*frameworks, f"Python {receipt.python_version}"])
    return (environment.name, receipt.spec, versions, size, used)
