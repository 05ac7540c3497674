"""Expands the nightly matrix of builds × Pythons × indexes, and gives each entry its reference."""

import itertools
import re
from dataclasses import dataclass, replace

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.history.records import stream_name
from speedstats.plan.config import Config, Nightly
from speedstats.plan.options import SideOptions
from speedstats.targets.recipes import is_pinned
from speedstats.targets.spec import parse_spec

_INDEX = "https://download.pytorch.org/whl/{channel}"
_CHANNELS = {"nightly": ">=0.dev0", "test": ">=0", "stable": ">=0"}
_VERSION = re.compile(r"\d+(\.\d+)*[\w.+]*")


@dataclass(frozen=True, kw_only=True)
class Entry:
    build: str
    """The build's name is also its branch in the history."""
    configuration: str
    baseline: SideOptions

    @property
    def name(self) -> str:
        return stream_name(self.build, self.configuration)

    candidate: SideOptions


def entries(config: Config) -> list[Entry]:
    if not (nightly := config.nightly):
        raise InputError(
            "The configuration has no [nightly]. Add one with a reference and builds, such as "
            'reference = "2.13.0" and builds = ["nightly"].'
        )
    _require_pinned(_side(nightly.reference, None, None, nightly, config))
    pythons: tuple[str | None, ...] = nightly.python or (None,)
    indexes: tuple[str | None, ...] = nightly.indexes or (None,)
    return [
        Entry(
            build=without_secrets(build).removeprefix("git:"),
            configuration=without_secrets(" ".join(filter(None, [py and f"py{py}", index]))),
            baseline=_side(nightly.reference, py, index, nightly, config),
            candidate=_side(build, py, index, nightly, config),
        )
        for build, py, index in itertools.product(nightly.builds, pythons, indexes)
    ]


def as_target(text: str, package: str) -> str:
    """Turn a bare version into a requirement on the package. Return any other text unchanged."""
    return f"{package}=={text}" if _VERSION.fullmatch(text) else text


def _side(
    build: str, python: str | None, index: str | None, nightly: Nightly, config: Config
) -> SideOptions:
    is_channel = build in _CHANNELS and build not in config.targets
    text = nightly.package + _CHANNELS[build] if is_channel else as_target(build, nightly.package)
    side = config.targets.get(build) or SideOptions(target=text)
    is_prerelease = is_channel and build != "stable"
    if is_prerelease and not index and nightly.package == "torch":
        raise InputError(
            f'The {build} channel needs an index. Set [nightly] indexes, like ["cpu"].'
        )
    channel = f"{build}/" if is_prerelease else ""
    if ".dev" in text and not is_channel:
        channel = "nightly/"
    url = index and (index if "://" in index else _INDEX + index).replace("{channel}", channel)
    return replace(side, python=python or side.python, index_url=url or side.index_url)


def _require_pinned(side: SideOptions) -> None:
    spec = parse_spec(side.target or "")
    is_moving = spec.kind == "framework" or spec.text == "."
    if is_moving or (spec.kind == "requirement" and not is_pinned(spec)):
        raise InputError(
            f"The reference {spec.text} may change from night to night, which would distort the "
            "trends. Pin it to a version or a commit."
        )
