"""Running uv with the user's package indexes, but not the current directory's project settings."""

import json
import os
import re
import subprocess
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomli
import uv

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.targets import hardware, pip_settings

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
_SOURCE_KEYS = (
    "index",
    "index-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "torch-backend",
    "exclude-newer",
)
# These would send uv to another interpreter, or leak into the builds that it runs.
_DROPPED = ("VIRTUAL_ENV", "PYTHONHOME", "PYTHONPATH", "UV_PYTHON", "UV_SYSTEM_PYTHON")


@dataclass(frozen=True)
class Index:
    url: str
    kind: Literal["first", "extra", "cpu", "gpu"] = "first"
    """A first index wins for each package that it has, even against a newer release. An extra one
    is merged with the user's, as pip merges it. A CPU or GPU index was chosen by the hardware,
    and is the only one that is asked."""

    @property
    def is_hardware_choice(self) -> bool:
        return self.kind in ("cpu", "gpu")


def run_uv(*arguments: str, cwd: Path | None = None, use_pip_index: bool = True) -> Completed:
    try:
        with children.scratch_folder() as scratch:
            options, environment = _config_options(), _uv_environment(use_pip_index)
            if any(argument.startswith("--index=") for argument in arguments):
                # uv would take PyTorch from the backend's index, in place of the named one.
                environment.pop("UV_TORCH_BACKEND", None)
                options = _config_without_backend(scratch) or options
            command = [uv.find_uv_bin(), "--color=never", *options, *arguments]
            return children.run(command, env=environment, cwd=cwd)
    except OSError as error:
        raise InputError(f"Cannot run uv: {error}. Install speedstats again.") from error


def create_venv(folder: Path, python: Path) -> Completed:
    return run_uv("venv", "--no-project", "--clear", "--python", str(python), str(folder))


def pip_compile(*arguments: str, cwd: Path | None = None, use_pip_index: bool = True) -> Completed:
    options = ("--quiet", "--no-header", "--no-annotate")
    return run_uv("pip", "compile", *options, *arguments, cwd=cwd, use_pip_index=use_pip_index)


def pip_install(python: Path, requirements: Sequence[str], index: Index | None = None) -> Completed:
    options = ["--python", str(python), *index_options(index)]
    return run_uv("pip", "install", *options, "--", *requirements)


def newest_match(
    requirements: Sequence[str], python_version: str, index: Index | None
) -> str | None:
    """Resolve the requirements on one package to today's pin. Return None if uv cannot."""
    options = ["--no-deps", "--refresh", "--python-version", python_version]
    # Without this, a final release would be preferred to the later nightly that was asked for.
    if re.search(r"[>~]=?[\d.]+(dev|rc|a|b)", requirements[0]):
        options.append("--prerelease=allow")
    with children.scratch_folder() as folder:
        (folder / "wanted.in").write_text("\n".join(requirements))
        done = pip_compile(*options, *index_options(index), str(folder / "wanted.in"))
    return None if done.returncode else done.stdout.strip()


def backend_for(requirement: str, python_version: str) -> str | None:
    """Return the backend that uv chooses for this machine, such as cu126, rocm7.2 or xpu."""
    with children.scratch_folder() as folder:
        (folder / "wanted.in").write_text(requirement)
        options = ["--no-deps", "--torch-backend=auto", "--python-version", python_version]
        found = re.search(
            r"==\S+\+([\w.]+)", pip_compile(*options, str(folder / "wanted.in")).stdout
        )
    return found[1] if found else None


def index_options(index: Index | None = None) -> list[str]:
    if not index:
        is_off = _pip_settings().get("no-index", "").lower() in ("1", "true", "yes", "on")
        return ["--no-index"] if is_off else []
    if index.is_hardware_choice:
        return [f"--default-index={index.url}"]
    usual = _AS_PIP if index.kind == "extra" else "first-index"
    strategy = os.environ.get("UV_INDEX_STRATEGY", usual)
    return [f"--index={index.url}", f"--index-strategy={strategy}"]


def merged_index_options() -> list[str]:
    """Return the options to search all indexes as pip does, and not only the first with a name."""
    return [] if "UV_INDEX_STRATEGY" in os.environ else [f"--index-strategy={_AS_PIP}"]


def package_sources() -> dict[str, str]:
    """Return the settings that can make the same requirement install a different build."""
    environment = _uv_environment()
    sources = {name: environment[name] for name in _SOURCE_VARIABLES if environment.get(name)}
    if configured := _config_sources():
        sources["uv.toml"] = json.dumps(configured, default=str)
    if (sources.get("UV_TORCH_BACKEND") or configured.get("torch-backend")) == "auto" and (
        gpus := hardware.signature()
    ):
        sources["hardware"] = ", ".join(gpus)
    return {name: without_secrets(value) for name, value in sources.items()}


def has_configured_sources() -> bool:
    """Tell whether any setting of uv or pip says where packages come from."""
    return bool(package_sources() or index_options())


def overrides_project_indexes() -> bool:
    """With uv, these variables win over the indexes in a project's files."""
    return any(map(os.environ.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_TORCH_BACKEND")))


def uv_sources(settings: dict[str, Any]) -> dict[str, Any]:
    """Return those of the settings in a `uv.toml` that say where packages come from."""
    for_pip = settings.get("pip")
    merged = settings | (for_pip if isinstance(for_pip, dict) else {})
    return {key: merged[key] for key in _SOURCE_KEYS if merged.get(key)}


def output_tail(done: Completed) -> str:
    lines = done.stderr.strip().splitlines()[-_OUTPUT_LINES:] or [f"exit status {done.returncode}"]
    return textwrap.indent(without_secrets("\n".join(lines)), "    ")


def _config_options() -> list[str]:
    if os.environ.get("UV_CONFIG_FILE") or os.environ.get("UV_NO_CONFIG"):
        return []
    config = _config_file()
    return ["--config-file", str(config)] if config else ["--no-config"]


def _config_without_backend(folder: Path) -> list[str]:
    if not ((config := _config_file()) and "torch-backend" in _config_sources()):
        return []
    copy = folder / "uv.toml"
    copy.write_text(re.sub(r"(?m)^\s*(pip\.)?torch-backend\s*=.*", "", config.read_text()))
    return ["--config-file", str(copy)]


def _config_file() -> Path | None:
    if named := os.environ.get("UV_CONFIG_FILE"):
        return Path(named)
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    usual = (Path(home, "uv", "uv.toml"), Path("/etc/uv/uv.toml"))
    return None if os.environ.get("UV_NO_CONFIG") else next(filter(os.path.isfile, usual), None)


def _config_sources() -> dict[str, Any]:
    config = _config_file()
    try:
        return uv_sources(tomli.loads(config.read_text())) if config else {}
    except (OSError, ValueError):  # uv reports this when it runs.
        return {}


def _pip_settings() -> dict[str, str]:
    """pip's files count only if uv has no sources of its own."""
    has_own = any(map(os.environ.get, _SOURCE_VARIABLES)) or _config_sources()
    return ({} if has_own else pip_settings.from_files()) | pip_settings.from_variables()


def _uv_environment(use_pip_index: bool = True) -> dict[str, str]:
    """Return uv's environment variables, with translations of pip's settings, which uv ignores."""
    pip = _pip_settings()
    use_pip_index &= "UV_DEFAULT_INDEX" not in os.environ
    links = pip.get("find-links", "").split()
    from_pip = {
        "UV_INDEX_URL": use_pip_index and pip.get("index-url"),
        "UV_EXTRA_INDEX_URL": pip.get("extra-index-url"),
        "UV_INDEX_STRATEGY": pip.get("extra-index-url") and _AS_PIP,
        # pip ignores a missing folder, but uv fails on it.
        "UV_FIND_LINKS": ",".join(link for link in links if "://" in link or os.path.exists(link)),
        "SSL_CERT_FILE": pip.get("cert"),
    }
    inherited = {name: value for name, value in os.environ.items() if name not in _DROPPED}
    return {name: value for name, value in from_pip.items() if value} | inherited
