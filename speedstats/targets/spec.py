"""Parsing what the user typed as a target, without running or installing anything."""

import difflib
import os
import re
import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from speedstats.core.errors import InputError
from speedstats.core.redaction import without_secrets
from speedstats.frameworks import FRAMEWORKS, framework_of_distribution

_FORMS = (
    f"A target is a name from speedstats.toml, {', '.join(FRAMEWORKS)}, . for the work tree, "
    "git:REV, the path of an interpreter, environment or wheel, "
    "or a pip requirement with a version or URL, such as torch==2.13.0."
)


@dataclass(frozen=True)
class Spec:
    text: str
    """This is what the user typed, without any password or token in a URL."""
    kind: Literal["framework", "source", "interpreter", "wheel", "requirement"]
    source: str
    """Depending on `kind`, this is a framework's name, a revision, a path or a requirement."""
    framework: str | None = None
    """This is set if the spec itself names a framework."""


def parse_spec(text: str) -> Spec:
    """Use the first form that fits. Anything else is an error, so that a typo installs nothing."""
    name = text.strip()
    if name in FRAMEWORKS:
        return Spec(name, "framework", name, framework=name)
    if name and (spec := _revision(name) or _path(name) or _requirement(name)):
        return spec
    raise InputError(f"Unknown target {without_secrets(text)!r}. {_suggestion(text)}{_FORMS}")


def wheel_name(requirement: str) -> str | None:
    """Return the wheel's file name, if the requirement is the URL of a wheel."""
    url = re.search(r"\w+://\S+", requirement)
    name = unquote(re.split("[?#]", url[0])[0]).rpartition("/")[2] if url else ""
    return name if name.endswith(".whl") else None


def _revision(text: str) -> Spec | None:
    if text == ".":
        return Spec(text, "source", "HEAD")
    if not text.startswith("git:"):
        return None
    if not re.fullmatch(r"git:[^-/\s:][^\s:]*", text):
        raise InputError(
            f"The target {without_secrets(text)!r} names no revision. Write git:main, git:HEAD~1, "
            "or git:main... for the merge base of main and HEAD."
        )
    return Spec(text, "source", text.removeprefix("git:"))


def _path(text: str) -> Spec | None:
    # Links are not resolved: a virtual environment's python links to an interpreter outside it.
    path = Path(os.path.expanduser(text)).absolute()
    if not os.path.exists(path):
        if "://" not in text and ("/" in text or text.endswith(".whl")):
            cause = "is a broken link" if os.path.islink(path) else "does not exist"
            raise InputError(f"The target {text} {cause}. Check the path. {_FORMS}")
        return None
    if path.is_dir():
        return Spec(text, "interpreter", str(_interpreter_in(path, text)))
    if path.suffix == ".whl":
        return _wheel(text, path)
    if not os.access(path, os.X_OK):
        raise InputError(f"The target {text} is neither executable nor a wheel. {_FORMS}")
    return Spec(text, "interpreter", str(path))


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
    framework = framework_of_distribution(_wheel_project(path.name))
    if not zipfile.is_zipfile(path):
        raise InputError(f"The wheel {text} is missing or damaged. Build or download it again.")
    return Spec(text, "wheel", str(path), framework)


def _wheel_project(name: str) -> str:
    try:
        return parse_wheel_filename(name)[0]
    except ValueError as error:
        raise InputError(
            f"{name} is not a wheel's file name, which says what it is built for. "
            "Restore its original name, of the form NAME-VERSION-PYTHON-ABI-PLATFORM.whl."
        ) from error


def _requirement(text: str) -> Spec | None:
    if re.fullmatch(r"(https?|file|git\+\w+)://\S+", text):
        name = wheel_name(text)
        return _url(text, text, _wheel_project(name) if name else "")
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    name = canonicalize_name(requirement.name)
    if requirement.url:
        return _url(text, requirement.url, name) if "://" in requirement.url else None
    if not requirement.specifier or any(name in each.placeholders for each in FRAMEWORKS.values()):
        return None
    return Spec(text, "requirement", str(requirement), framework_of_distribution(name))


def _url(text: str, url: str, project: str) -> Spec:
    if url.startswith("file://") and wheel_name(url):
        return _wheel(text, Path(unquote(urlsplit(url).path)))
    return Spec(without_secrets(text), "requirement", text, framework_of_distribution(project))


def _suggestion(text: str) -> str:
    match = re.fullmatch(r"([A-Za-z_-]+?)[-=@: ]*(\d[\w.+]*)?", text.strip())
    if match and (close := difflib.get_close_matches(match[1].lower(), FRAMEWORKS, 1, 0.7)):
        pin = f"=={match[2]}" if match[2] else ""
        return f"Did you mean {close[0]}{pin}? "
    if text.startswith("python") and (path := shutil.which(text)):
        return f"Did you mean {path}? "
    return ""
