"""Where the bundled files, the cache and the data are."""

import os
from pathlib import Path

import platformdirs

from speedstats.core.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]


def bundled(folder: str) -> Path:
    """Find `models` or `schemas`. A wheel has them inside the package, and a checkout beside it."""
    inside = PACKAGE / folder
    return inside if inside.is_dir() else PACKAGE.parent / folder


def cache_dir() -> Path:
    """Return the cache folder, which is created if it does not exist."""
    chosen = os.environ.get("SPEEDSTATS_CACHE") or platformdirs.user_cache_dir("speedstats")
    folder = Path(chosen).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the cache folder {folder}: {error.strerror}. "
            "Set SPEEDSTATS_CACHE to a folder that you may write to."
        ) from error
    return folder


def data_dir() -> Path:
    """Return the default place of the service's private folder."""
    return platformdirs.user_data_path("speedstats") / "service"
