"""The configuration of a pull request's base branch, which its author cannot change."""

from pathlib import Path

from speedstats.github.records import Pull
from speedstats.github.repo import Repo
from speedstats.plan.config import Config
from speedstats.plan.config_file import FILE_NAME, has_table, parse_config


async def base_config(repo: Repo, pull: Pull) -> tuple[Config, str | None]:
    """Return the configuration, and its text if the branch has one. Raise `InputError` if bad."""
    for name in (FILE_NAME, "pyproject.toml"):
        content = await repo.file(name, pull.base.ref)
        if content is not None and (name == FILE_NAME or has_table(content)):
            text = content.decode("utf-8-sig", errors="replace")
            return parse_config(text, Path(name)), text
    return Config(), None
