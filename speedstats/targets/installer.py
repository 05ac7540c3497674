"""Running uv: with the user's indexes, and without the current directory's project settings."""

import os
import re
import subprocess
import textwrap
from collections.abc import Sequence
from pathlib import Path

import uv

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets

OUTPUT_LINES = 15
_SOURCE_VARIABLES = (
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_TORCH_BACKEND",
    "UV_EXCLUDE_NEWER",
)
# These would send uv to another interpreter, or leak into the builds that it runs.
_DROPPED = ("VIRTUAL_ENV", "PYTHONHOME", "PYTHONPATH", "UV_PYTHON", "UV_SYSTEM_PYTHON")


def run_uv(*arguments: str, cwd: Path | None = None) -> "subprocess.CompletedProcess[str]":
    try:
        command = [uv.find_uv_bin(), "--color=never", *_config_options(), *arguments]
        return children.run(command, env=_uv_environment(), cwd=cwd)
    except OSError as error:
        raise InputError(f"Cannot run uv: {error}. Install speedstats again.") from error


def pip_install(
    python: Path, requirements: list[str], index_url: str | None = None
) -> "subprocess.CompletedProcess[str]":
    options = ["--python", str(python), *_index_options(index_url)]
    return run_uv("pip", "install", *options, "--", *requirements)


def newest_match(
    requirements: Sequence[str], python_version: str, index_url: str | None
) -> str | None:
    """What the requirements of one package come to today, as a pin. None if uv cannot tell."""
    with children.scratch_folder() as folder:
        (folder / "wanted.in").write_text("\n".join(requirements))
        options = ["--quiet", "--no-header", "--no-annotate", "--no-deps", "--refresh"]
        options += ["--python-version", python_version, *_index_options(index_url)]
        # Or a final release would win over a later nightly, which is what was asked for.
        options += ["--prerelease=allow"] * bool(
            re.search(r"[>~]=?[\d.]+(dev|rc|a|b)", requirements[0])
        )
        done = run_uv("pip", "compile", *options, str(folder / "wanted.in"))
    return None if done.returncode else done.stdout.strip()


def no_index() -> list[str]:
    is_off = os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on")
    return ["--no-index"] if is_off else []


def _index_options(index_url: str | None) -> list[str]:
    return [f"--index={index_url}"] if index_url else no_index()


def package_sources() -> dict[str, str]:
    """The settings under which one requirement can mean another build."""
    environment = _uv_environment()
    return {
        name: without_secrets(environment[name])
        for name in _SOURCE_VARIABLES
        if environment.get(name)
    }


def output_end(done: "subprocess.CompletedProcess[str]") -> str:
    lines = done.stderr.strip().splitlines()[-OUTPUT_LINES:] or [f"exit status {done.returncode}"]
    return textwrap.indent(without_secrets("\n".join(lines)), "    ")


def _config_options() -> list[str]:
    if os.environ.get("UV_CONFIG_FILE") or os.environ.get("UV_NO_CONFIG"):
        return []
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    for config in (Path(home, "uv", "uv.toml"), Path("/etc/uv/uv.toml")):
        if os.path.isfile(config):
            return ["--config-file", str(config)]
    return ["--no-config"]


def _uv_environment() -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    return {name: value for name, value in _from_pip().items() if value} | inherited


def _from_pip() -> dict[str, str | None]:
    """uv reads none of pip's variables."""
    links = os.environ.get("PIP_FIND_LINKS", "").split()
    has_own_index = "UV_DEFAULT_INDEX" in os.environ
    return {
        "UV_INDEX_URL": None if has_own_index else os.environ.get("PIP_INDEX_URL"),
        "UV_EXTRA_INDEX_URL": os.environ.get("PIP_EXTRA_INDEX_URL"),
        # pip passes over a missing folder, and uv stops at one.
        "UV_FIND_LINKS": ",".join(link for link in links if "://" in link or os.path.exists(link)),
        "SSL_CERT_FILE": os.environ.get("PIP_CERT"),
    }
