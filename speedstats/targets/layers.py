"""A layer is an environment that adds packages to a base, and uses the base's framework."""

import importlib.metadata
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from speedstats.core import children
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets import installer
from speedstats.targets.cache import Environment
from speedstats.targets.hardware_builds import variable_of
from speedstats.targets.installer import Index
from speedstats.targets.interpreter import Interpreter
from speedstats.targets.project_indexes import has_own_default_index


def added_packages(layer: Environment) -> dict[str, str]:
    """Return the version of each package that the layer installed from an index."""
    found = importlib.metadata.distributions(path=[str(site_packages(layer))])
    named = (each for each in found if each.metadata.get_all("Name"))
    return {
        canonicalize_name(each.name): each.version
        for each in named
        if not each.read_text("direct_url.json")
    }


def identity(base: Interpreter) -> list[object]:
    """Describe a base, so that its layers are built again when it changes."""
    return [str(base.python), base.version, sorted(base.packages().items())]


def install_missing(
    layer: Environment,
    base: Interpreter,
    requirements: Sequence[str],
    files: Sequence[Path] = (),
    locked: Sequence[Requirement] = (),
    cwd: Path | None = None,
    framework_index: Index | None = None,
    before_project: Callable[[], None] = lambda: None,
) -> installer.Completed:
    """Install those of the requirements, and of the requirements files, that the base lacks.

    A package that is needed and locked gets its locked release. A project in `cwd` comes last.
    """
    present = base.packages()
    frameworks = base.framework_distributions()
    options = ["--python", str(layer.python), *installer.index_options()]
    text = "\n".join(file.read_text(errors="replace") for file in files)
    if "--extra-index-url" in text:
        options += installer.merged_index_options()
    # With pip, a file's own index wins over pip's settings.
    use_pip_index = not has_own_default_index(text)
    with children.scratch_folder() as folder:
        wanted, pins, limits = (folder / name for name in ("wanted.in", "pins.txt", "limits.txt"))
        wanted.write_text("\n".join(requirements))
        # Where it can, uv keeps the versions that it finds in its output file.
        pins.write_text("".join(f"{name}=={version}\n" for name, version in present.items()))
        lock = folder / "lock.txt"
        lock.write_text("\n".join(str(pin) for pin in locked if pin.name not in frameworks))
        resolve = [
            *options,
            "-o",
            str(pins),
            "--constraint",
            str(lock),
            str(wanted),
            *map(str, files),
        ]
        # The first pass pins the framework's release, to choose a torchvision that matches it.
        # It fails for a build that no index has, and then no match is attempted.
        releases = [f"{n}=={Version(present[n]).public}" for n in frameworks if n in present]
        limits.write_text("\n".join(releases))
        installer.pip_compile(
            *resolve, "--constraint", str(limits), cwd=cwd, use_pip_index=use_pip_index
        )
        # The second pass leaves out the framework, which the base provides.
        limits.write_text("\n".join(f"{name}; sys_platform == 'never'" for name in frameworks))
        # The files' own indexes are needed again when the pins are installed.
        resolve += ["--emit-index-url", "--emit-find-links"] if files else []
        done = installer.pip_compile(
            *resolve, "--override", str(limits), cwd=cwd, use_pip_index=use_pip_index
        )
        if done.returncode:
            return done
        lines = [line for line in pins.read_text().splitlines() if line]
        sources = [_with_absolute_link(line, cwd) for line in lines if line.startswith("--")]
        missing = [
            pin for pin in lines if not (pin.startswith("--") or _is_installed(pin, present))
        ]

        def install(chosen: list[str], options: list[str]) -> installer.Completed:
            pins.write_text("\n".join([*sources, *chosen]))
            command = ["pip", "install", "--no-deps", *options, "-r", str(pins)]
            return installer.run_uv(*command, cwd=cwd, use_pip_index=use_pip_index)

        names = [f"{n}==" for found in base.frameworks for n in FRAMEWORKS[found].companions]
        companions = [pin for pin in missing if framework_index and pin.startswith(tuple(names))]
        project = [pin for pin in missing if cwd and pin.endswith(cwd.as_uri())]
        others = [pin for pin in missing if pin not in (*companions, *project)]
        matching = ["--python", str(layer.python), *installer.index_options(framework_index)]
        if others and (done := install(others, options)).returncode:
            return done
        if companions and (done := install(companions, matching)).returncode:
            done.stderr += _companion_advice(base, framework_index)
            return done
        if project:
            before_project()
            return install(project, options)
        return done


def link(layer: Environment, base: Interpreter | None, folders: Sequence[Path] = ()) -> None:
    """Append the folders, and then the base's packages, to the layer's `sys.path`."""
    lines = [f"import sys; sys.path.append({str(folder)!a})" for folder in folders]
    if base:
        sites = [entry for entry in base.search_path if entry.name.endswith("-packages")]
        lines += [f"import site; site.addsitedir({str(site)!a})" for site in sites]
    # Python reads .pth files in alphabetical order, so this one comes last.
    (site_packages(layer) / "zz-speedstats.pth").write_text("".join(f"{line}\n" for line in lines))


def site_packages(layer: Environment) -> Path:
    return next(layer.folder.glob("lib/*/site-packages"))


def is_met(text: str, packages: dict[str, str]) -> bool:
    asked = Requirement(text)
    version = packages.get(canonicalize_name(asked.name))
    return bool(version and not asked.url and asked.specifier.contains(version, prereleases=True))


def _companion_advice(base: Interpreter, index: Index | None) -> str:
    if not index or not index.is_hardware_choice:
        return ""
    settings = " ".join(f"{variable_of(name)}=off" for name in base.frameworks)
    return f"The framework's build needs that index. For PyPI's builds, set {settings}.\n"


def _with_absolute_link(line: str, cwd: Path | None) -> str:
    """uv writes a relative folder of links as it was given, which is wrong in another file."""
    option, _, place = line.partition(" ")
    if option != "--find-links" or "://" in place:
        return line
    return f"{option} {Path(cwd or '', place).resolve().as_uri()}"


def _is_installed(line: str, packages: dict[str, str]) -> bool:
    pin = re.fullmatch(r"([\w.-]+)==([^\s;]+).*", line)
    return bool(pin and packages.get(canonicalize_name(pin[1]), "").partition("+")[0] == pin[2])
