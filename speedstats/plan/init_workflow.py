"""Writes the GitHub Actions workflow that checks pull requests."""

import contextlib
import importlib.metadata
import json
import re
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.core.files import require_folder, write_atomically
from speedstats.targets.git import Repository

TEMPLATE = Path(__file__).with_name("speed.yml")
PLACEHOLDER = f"OWNER/speedstats@{'0' * 40}"


def free_path() -> Path:
    """Return where the workflow goes. Raise `InputError` if it cannot be written there."""
    path = Repository.containing(Path.cwd()).root / ".github" / "workflows" / TEMPLATE.name
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists already. Edit it, or remove it first.")
    require_folder(path.parent)
    return path


def write(path: Path) -> str:
    """Write the workflow, and return the action that it uses."""
    action = _installed_commit() or PLACEHOLDER
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, TEMPLATE.read_bytes().replace(PLACEHOLDER.encode(), action.encode()))
    return action


def _installed_commit() -> str | None:
    """If speedstats was installed from GitHub, the installer recorded the commit (PEP 610)."""
    with contextlib.suppress(importlib.metadata.PackageNotFoundError, ValueError, KeyError):
        record = importlib.metadata.distribution("speedstats").read_text("direct_url.json")
        origin = json.loads(record or "{}")
        pattern = r"\w+://(?:[^/]*@)?github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?"
        if repo := re.fullmatch(pattern, origin["url"]):
            return f"{repo[1]}@{origin['vcs_info']['commit_id']}"
    return None
