"""Running uv with the user's package indexes, but not the current directory's project settings."""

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

Completed = subprocess.CompletedProcess[str]

_OUTPUT_LINES = 15
_AS_PIP = "unsafe-best-match"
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


def run_uv(*arguments: str, cwd: Path | None = None) -> Completed:
    try:
        command = [uv.find_uv_bin(), "--color=never", *_config_options(), *arguments]
        environment = _uv_environment()
        if any(argument.startswith("--index=") for argument in arguments):
            # uv would take PyTorch from the backend's index, in place of the one that was named.
            environment.pop("UV_TORCH_BACKEND", None)
        return children.run(command, env=environment, cwd=cwd)
    except OSError as error:
        raise InputError(f"Cannot run uv: {error}. Install speedstats again.") from error


def create_venv(folder: Path, python: Path) -> Completed:
    return run_uv("venv", "--no-project", "--clear", "--python", str(python), str(folder))


def pip_compile(*arguments: str, cwd: Path | None = None) -> Completed:
    return run_uv("pip", "compile", "--quiet", "--no-header", "--no-annotate", *arguments, cwd=cwd)


def pip_install(
    python: Path, requirements: Sequence[str], index_url: str | None = None
) -> Completed:
    options = ["--python", str(python), *index_options(index_url)]
    return run_uv("pip", "install", *options, "--", *requirements)


def newest_match(
    requirements: Sequence[str], python_version: str, index_url: str | None
) -> str | None:
    """Resolve the requirements on one package to today's pin. Return None if uv cannot."""
    options = ["--no-deps", "--refresh", "--python-version", python_version]
    # Without this, a final release would be preferred to the later nightly that was asked for.
    if re.search(r"[>~]=?[\d.]+(dev|rc|a|b)", requirements[0]):
        options.append("--prerelease=allow")
    with children.scratch_folder() as folder:
        (folder / "wanted.in").write_text("\n".join(requirements))
        done = pip_compile(*options, *index_options(index_url), str(folder / "wanted.in"))
    return None if done.returncode else done.stdout.strip()


def index_options(index_url: str | None = None) -> list[str]:
    if index_url:
        # The named index wins for each package that it has, even against a newer release.
        strategy = os.environ.get("UV_INDEX_STRATEGY", "first-index")
        return [f"--index={index_url}", f"--index-strategy={strategy}"]
    is_off = os.environ.get("PIP_NO_INDEX", "").lower() in ("1", "true", "yes", "on")
    return ["--no-index"] if is_off else []


def merged_index_options() -> list[str]:
    """Return the options to search all indexes as pip does, and not only the first with a name."""
    return [] if "UV_INDEX_STRATEGY" in os.environ else [f"--index-strategy={_AS_PIP}"]


def package_sources() -> dict[str, str]:
    """Return the settings that can make the same requirement install a different build."""
    environment = _uv_environment()
    return {
        name: without_secrets(environment[name])
        for name in _SOURCE_VARIABLES
        if environment.get(name)
    }


def output_tail(done: Completed) -> str:
    lines = done.stderr.strip().splitlines()[-_OUTPUT_LINES:] or [f"exit status {done.returncode}"]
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
    """Return uv's environment variables, with translations of pip's, which uv does not read."""
    links = os.environ.get("PIP_FIND_LINKS", "").split()
    has_own_index = "UV_DEFAULT_INDEX" in os.environ
    from_pip = {
        "UV_INDEX_URL": None if has_own_index else os.environ.get("PIP_INDEX_URL"),
        "UV_EXTRA_INDEX_URL": os.environ.get("PIP_EXTRA_INDEX_URL"),
        "UV_INDEX_STRATEGY": os.environ.get("PIP_EXTRA_INDEX_URL") and _AS_PIP,
        # pip ignores a missing folder, but uv fails on it.
        "UV_FIND_LINKS": ",".join(link for link in links if "://" in link or os.path.exists(link)),
        "SSL_CERT_FILE": os.environ.get("PIP_CERT"),
    }
    inherited = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    return {name: value for name, value in from_pip.items() if value} | inherited
