"""Reading pip's settings from its variables and its configuration files, as pip reads them."""

import configparser
import contextlib
import os
import sys
from pathlib import Path

import platformdirs

_NAMES = ("index-url", "extra-index-url", "find-links", "no-index", "cert")


def from_variables() -> dict[str, str]:
    found = {name: os.environ.get(f"PIP_{name.upper().replace('-', '_')}") for name in _NAMES}
    return {name: value for name, value in found.items() if value}


def from_files() -> dict[str, str]:
    """A later file wins over an earlier one, and `[install]` wins over `[global]`."""
    parser = configparser.RawConfigParser()
    for file in _files():
        with contextlib.suppress(configparser.Error, UnicodeError):
            parser.read(file)
    found = {
        key.removeprefix("--").replace("_", "-"): value
        for section in filter(parser.has_section, ("global", "install"))
        for key, value in parser.items(section)
    }
    return {name: " ".join(found[name].split()) for name in _NAMES if found.get(name)}


def _files() -> list[Path]:
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return []
    system = [*platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"]
    user = [
        *map(os.path.expanduser, ("~/.pip", "~/.config/pip")),
        platformdirs.user_config_dir("pip"),
    ]
    folders = [*system, *([] if named and os.path.exists(named) else user), sys.prefix]
    return [*(Path(folder, "pip.conf") for folder in folders), *([Path(named)] if named else [])]
