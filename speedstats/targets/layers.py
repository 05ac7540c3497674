"""An environment that adds packages to another one, whose framework it uses as it is."""

import importlib.metadata
import re
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets import installer
from speedstats.targets.interpreter import Interpreter, inspect_interpreter
from speedstats.targets.store import Environment, Receipt
from speedstats.targets.target import Target

Done = subprocess.CompletedProcess[str]


def with_packages(
    target: Target,
    requirements: Sequence[str],
    *,
    edition: str = "",
    install: bool,
    say: Callable[[str], None],
) -> Target:
    """The target itself if it has them all."""
    base = inspect_interpreter(target.python, target.env)
    packages = base.packages()
    if all(_is_met(text, packages) for text in requirements):
        return target
    names = ", ".join(requirements)
    wanted = [sorted(requirements), installer.package_sources(), edition]
    layer = Environment.named("packages", [identity(base), *wanted])

    def build() -> Receipt:
        say(f"Adding {names} to {target.spec} in {layer.folder}")
        done = create(layer, base.python)
        done = done if done.returncode else add(layer, base, requirements)
        if done.returncode:
            raise InputError(
                f"Cannot add {names} to {target.spec}. uv said:\n{installer.output_end(done)}\n"
                "Check the names and the network, or install them in that target yourself."
            )
        link(layer, base)
        return Receipt(spec=f"{names} for {target.spec}", python_version=base.version, packages={})

    layer.provide(build, what=names, install=install, say=say)
    return replace(
        target,
        python=layer.python,
        origin=f"{target.origin}, with {names}",
        added={**target.added, **added(layer)},
        is_fresh=layer.is_fresh,
    )


def added(layer: Environment) -> dict[str, str]:
    """The version of each package that it got from an index."""
    found = importlib.metadata.distributions(path=[str(site_of(layer))])
    named = (each for each in found if each.metadata.get_all("Name"))
    return {
        canonicalize_name(each.name): each.version
        for each in named
        if not each.read_text("direct_url.json")
    }


def identity(base: Interpreter) -> list[object]:
    return [str(base.python), base.version, sorted(base.packages().items())]


def create(layer: Environment, python: Path) -> Done:
    return installer.run_uv(
        "venv", "--no-project", "--clear", "--python", str(python), str(layer.folder)
    )


def add(
    layer: Environment,
    base: Interpreter,
    requirements: Sequence[str],
    files: Sequence[Path] = (),
    cwd: Path | None = None,
) -> Done:
    """Install what the base lacks of those requirements and requirements files."""
    held = base.packages()
    frameworks = [name for found in base.frameworks for name in FRAMEWORKS[found].distributions]
    with children.scratch_folder() as folder:
        wanted, pins, limits = (folder / name for name in ("wanted.in", "pins.txt", "limits.txt"))
        wanted.write_text("\n".join(requirements))
        # uv keeps to the versions that it finds in its output file, where it can.
        pins.write_text("".join(f"{name}=={version}\n" for name, version in held.items()))
        resolve = [
            "pip",
            "compile",
            "--quiet",
            "--no-header",
            "--no-annotate",
            *installer.no_index(),
        ]
        resolve += ["--python", str(layer.python), "-o", str(pins), str(wanted), *map(str, files)]
        # First with the framework's release, so that torchvision is the one that goes with it.
        # A build that no index has makes this fail, and is then matched with nothing.
        releases = [f"{name}=={Version(held[name]).public}" for name in frameworks if name in held]
        limits.write_text("\n".join(releases))
        installer.run_uv(*resolve, "--constraint", str(limits), cwd=cwd)
        limits.write_text("\n".join(f"{name}; sys_platform == 'never'" for name in frameworks))
        if (done := installer.run_uv(*resolve, "--override", str(limits), cwd=cwd)).returncode:
            return done
        lacking = [line for line in pins.read_text().splitlines() if not _is_held(line, held)]
        if not lacking:
            return done
        pins.write_text("\n".join(lacking))
        install = ["pip", "install", "--no-deps", "--python", str(layer.python), "-r", str(pins)]
        return installer.run_uv(*install, *installer.no_index(), cwd=cwd)


def link(layer: Environment, base: Interpreter | None, folders: Sequence[Path] = ()) -> None:
    """Put those folders, and then the base's packages, on the layer's path behind its own."""
    sites = (
        [entry for entry in base.search_path if entry.name.endswith("-packages")] if base else []
    )
    lines = [f"import sys; sys.path.append({str(folder)!a})" for folder in folders]
    lines += [f"import site; site.addsitedir({str(site)!a})" for site in sites]
    # Python reads these files in order of name.
    (site_of(layer) / "zz-speedstats.pth").write_text("".join(f"{line}\n" for line in lines))


def site_of(layer: Environment) -> Path:
    return next(layer.folder.glob("lib/*/site-packages"))


def _is_met(text: str, packages: dict[str, str]) -> bool:
    asked = Requirement(text)
    version = packages.get(canonicalize_name(asked.name))
    return bool(version and not asked.url and asked.specifier.contains(version, prereleases=True))


def _is_held(line: str, packages: dict[str, str]) -> bool:
    pin = re.fullmatch(r"([\w.-]+)==([^\s;]+).*", line)
    return bool(pin and packages.get(canonicalize_name(pin[1]), "").partition("+")[0] == pin[2])
