"""Installing a recipe into an environment."""

import re
from collections.abc import Callable

from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS, find_framework
from speedstats.targets import installer
from speedstats.targets.cache import Environment, Receipt
from speedstats.targets.hardware_builds import variable_of
from speedstats.targets.interpreter import inspect_installed
from speedstats.targets.pythons import obtain_python
from speedstats.targets.recipes import Recipe, newest_python


class InstallFailed(InputError):
    def __init__(self, what: str, output: str) -> None:
        super().__init__(
            f"Cannot install {what}. uv said:\n{output}\n"
            "Check the name, the version, the network and the free space, "
            "or install it yourself and name that interpreter as the target."
        )
        self.output = output


def install_recipe(recipe: Recipe, into: Environment, say: Callable[[str], None]) -> Receipt:
    def check(done: installer.Completed) -> None:
        if done.returncode:
            raise InstallFailed(recipe.spec.text, installer.output_tail(done))

    def install_on(python_version: str) -> installer.Completed:
        check(installer.create_venv(into.folder, obtain_python(python_version, say)))
        return installer.pip_install(into.python, recipe.requirements, recipe.index)

    is_cpu = bool(recipe.index and recipe.index.kind == "cpu")
    framework = find_framework(recipe.spec.framework)
    size = ", a few GB" if framework and framework.has_cuda_libraries and not is_cpu else ""
    say(f"Installing {recipe.spec.text} into {into.folder} (once{size})")
    if is_cpu:
        say(
            "This is its CPU build, since the machine has no GPU. For PyPI's build, set "
            f"{variable_of(recipe.spec.framework or '')}=off."
        )
    done = install_on(recipe.python_version)
    if (version := _python_with_wheels(done)) and version != recipe.python_version:
        say(f"{recipe.spec.text} has no wheel for Python {recipe.python_version}: using {version}")
        done = install_on(version)
    check(done)
    if extra := undeclared_requirements(inspect_installed(into.python).packages()):
        index = None if recipe.index and recipe.index.is_hardware_choice else recipe.index
        check(installer.pip_install(into.python, [*recipe.requirements, *extra], index))
    found = inspect_installed(into.python)
    return Receipt(recipe.spec.text, found.version, found.packages(), is_cpu_choice=is_cpu)


def undeclared_requirements(packages: dict[str, str]) -> list[str]:
    """Return what the frameworks among these packages need but do not declare."""
    installed = [each for each in FRAMEWORKS.values() if each.installed_version(packages)]
    return [needed for each in installed for needed in each.undeclared_requirements(packages)]


def _python_with_wheels(done: installer.Completed) -> str | None:
    """Read the newest supported Python from uv's hint, if a release has no wheel for this one."""
    output = " ".join(done.stderr.split())
    hint = re.search(r"following Python (?:ABI|implementation) tags?: ((?:`\w+`,? ?)+)", output)
    return newest_python(hint[1]) if hint and done.returncode else None
