"""What the user typed as a target, understood without running or installing anything."""

import difflib
import os
import re
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets as without_secrets
from speedstats.frameworks import FRAMEWORKS, framework_of_distribution

FORMS = (
    f"A target is a name from speedstats.toml, {', '.join(FRAMEWORKS)}, . for the work tree, "
    "git:REV, the path of an interpreter, environment or wheel, "
    "or a pip requirement with a version or URL, such as torch==2.13.0."
)
Kind = Literal["framework", "source", "interpreter", "wheel", "requirement"]


@dataclass(frozen=True, kw_only=True)
class Spec:
    text: str
    """As the user typed it, less any password or token in a URL."""
    kind: Kind
    source: str
    """By kind: the framework's name, a revision, an absolute path, or the requirement."""
    framework: str | None = None
    """The framework that the spec itself names."""


def parse_spec(text: str) -> Spec:
    """The first form that fits. Anything else is an error, so that a typo installs nothing."""
    if text.strip():
        for parse in _PARSERS:
            if spec := parse(text.strip()):
                return spec
    raise InputError(f"Unknown target {without_secrets(text)!r}. {_suggestion(text)}{FORMS}")


def wheel_name(requirement: str) -> str | None:
    """The file name, if the requirement is the URL of a wheel."""
    url = re.search(r"\w+://\S+", requirement)
    name = unquote(re.split("[?#]", url[0])[0]).rpartition("/")[2] if url else ""
    return name if name.endswith(".whl") else None


def _framework(text: str) -> Spec | None:
    if text in FRAMEWORKS:
        return Spec(text=text, kind="framework", source=text, framework=text)
    return None


def _source_tree(text: str) -> Spec | None:
    if text == ".":
        return Spec(text=text, kind="source", source="HEAD")
    if not text.startswith("git:"):
        return None
    if not re.fullmatch(r"git:[^-/\s:][^\s:]*", text):
        raise InputError(
            f"The target {without_secrets(text)!r} names no revision. Write git:main, git:HEAD~1, "
            "or git:main... for the merge base of main and HEAD."
        )
    return Spec(text=text, kind="source", source=text.removeprefix("git:"))


def _path(text: str) -> Spec | None:
    # Symbolic links stay: a virtual environment's python is one, and its end is another target.
    path = Path(os.path.expanduser(text)).absolute()
    if not os.path.exists(path):
        if "://" not in text and ("/" in text or text.endswith(".whl")):
            cause = "is a broken link" if os.path.islink(path) else "does not exist"
            raise InputError(f"The target {text} {cause}. Check the path. {FORMS}")
        return None
    if path.is_dir():
        return Spec(text=text, kind="interpreter", source=str(_interpreter_in(path, text)))
    if path.suffix == ".whl":
        return _wheel(text, path)
    if not os.access(path, os.X_OK):
        raise InputError(f"The target {text} is neither executable nor a wheel. {FORMS}")
    return Spec(text=text, kind="interpreter", source=str(path))


def _interpreter_in(folder: Path, text: str) -> Path:
    for name in ("python", "python3"):
        if shutil.which(folder / "bin" / name):
            return folder / "bin" / name
    raise InputError(
        f"The target {text} is a folder with no working bin/python. {_suggestion(text)}"
        "For a build in a source tree, name its interpreter and give that side a PYTHONPATH, "
        "as in --candidate-env PYTHONPATH=FOLDER."
    )


def _wheel(text: str, path: Path) -> Spec:
    framework = _framework_named(_wheel_project(path.name))
    if not zipfile.is_zipfile(path):
        raise InputError(f"The wheel {text} is missing or damaged. Build or download it again.")
    return Spec(text=text, kind="wheel", source=str(path), framework=framework)


def _wheel_project(name: str) -> str:
    try:
        return parse_wheel_filename(name)[0]
    except ValueError as error:
        raise InputError(
            f"{name} is not a wheel's file name, which says what it is built for. "
            "Give it back its own, of the form NAME-VERSION-PYTHON-ABI-PLATFORM.whl."
        ) from error


def _requirement(text: str) -> Spec | None:
    if re.fullmatch(r"(https?|file|git\+\w+)://\S+", text):
        name = wheel_name(text)
        return _url(text, text, _wheel_project(name) if name else "")
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    if requirement.url:
        return _url(text, requirement.url, requirement.name) if "://" in requirement.url else None
    name = canonicalize_name(requirement.name)
    if not requirement.specifier or any(name in each.placeholders for each in FRAMEWORKS.values()):
        return None
    framework = _framework_named(requirement.name)
    return Spec(text=text, kind="requirement", source=str(requirement), framework=framework)


def _url(text: str, url: str, project: str) -> Spec:
    if url.startswith("file://") and wheel_name(url):
        return _wheel(text, Path(unquote(urlsplit(url).path)))
    framework = _framework_named(project)
    return Spec(text=without_secrets(text), kind="requirement", source=text, framework=framework)


def _framework_named(project: str) -> str | None:
    framework = framework_of_distribution(canonicalize_name(project))
    return framework.name if framework else None


def _suggestion(text: str) -> str:
    match = re.fullmatch(r"([A-Za-z_-]+?)[-=@: ]*(\d[\w.+]*)?", text.strip())
    if match and (close := difflib.get_close_matches(match[1].lower(), FRAMEWORKS, 1, 0.7)):
        return f"Did you mean {close[0]}{f'=={match[2]}' if match[2] else ''}? "
    if text.startswith("python") and (path := shutil.which(text)):
        return f"Did you mean {path}? "
    return ""


_PARSERS: tuple[Callable[[str], Spec | None], ...] = (_framework, _source_tree, _path, _requirement)
