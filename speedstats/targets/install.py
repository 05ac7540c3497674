"""Filling an environment from a recipe."""

import re
import subprocess
from collections.abc import Callable

from speedstats.core.errors import InputError
from speedstats.frameworks import FRAMEWORKS
from speedstats.targets import installer
from speedstats.targets.interpreter import inspect_interpreter
from speedstats.targets.pythons import obtain_python
from speedstats.targets.recipes import Recipe, newest_python
from speedstats.targets.store import Environment, Receipt

# What is installed must be judged on its own, whatever a PYTHONPATH would add.
_ALONE = {"PYTHONPATH": ""}


def install_recipe(recipe: Recipe, into: Environment, say: Callable[[str], None]) -> Receipt:
    size = ", a few GB" if recipe.spec.framework else ""
    say(f"Installing {recipe.spec.text} into {into.folder} (once{size})")
    done = _install_on(recipe.python_version, recipe, into, say)
    if (version := _python_with_wheels(done)) and version != recipe.python_version:
        say(f"{recipe.spec.text} has no wheel for Python {recipe.python_version}: using {version}")
        done = _install_on(version, recipe, into, say)
    _require_success(done, recipe)
    if extra := undeclared_requirements(inspect_interpreter(into.python, _ALONE).packages()):
        _require_success(
            installer.pip_install(into.python, [*recipe.requirements, *extra], recipe.index_url),
            recipe,
        )
    found = inspect_interpreter(into.python, _ALONE)
    return Receipt(spec=recipe.spec.text, python_version=found.version, packages=found.packages())


def undeclared_requirements(packages: dict[str, str]) -> list[str]:
    """Return what the frameworks among these packages need but do not declare."""
    installed = [each for each in FRAMEWORKS.values() if each.installed_version(packages)]
    return [needed for each in installed for needed in each.undeclared_requirements(packages)]


def _install_on(
    version: str, recipe: Recipe, into: Environment, say: Callable[[str], None]
) -> "subprocess.CompletedProcess[str]":
    python = str(obtain_python(version, say))
    made = installer.run_uv("venv", "--no-project", "--clear", "--python", python, str(into.folder))
    _require_success(made, recipe)
    return installer.pip_install(into.python, list(recipe.requirements), recipe.index_url)


def _python_with_wheels(done: "subprocess.CompletedProcess[str]") -> str | None:
    """A release may have no wheel for our Python, and uv's hint then lists those that it has."""
    output = " ".join(done.stderr.split())
    hint = re.search(r"following Python (?:ABI|implementation) tags?: ((?:`\w+`,? ?)+)", output)
    return newest_python(hint[1]) if hint and done.returncode else None


def _require_success(done: "subprocess.CompletedProcess[str]", recipe: Recipe) -> None:
    if done.returncode:
        raise InputError(
            f"Cannot install {recipe.spec.text}. uv said:\n{installer.output_end(done)}\n"
            "Check the name, the version, the network and the free space, "
            "or install it yourself and name that interpreter as the target."
        )
