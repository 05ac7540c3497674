"""The first step of action.yml, which names the job's status, artifact and caches.

It runs before speedstats is installed, so it uses only the standard library.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

TEMP = Path(os.environ["RUNNER_TEMP"])
LOCK = Path(__file__).with_name("action-lock.txt")
_NAME_CHARACTERS = 60
_DESCRIBE_PYTHON = """
import os, platform, sys
print(os.path.realpath(sys.executable), sys.version, platform.machine(), platform.libc_ver())
"""


def outputs() -> Iterator[tuple[str, str]]:
    given = _post_arguments()
    name = given.name or os.environ["NAME"] or _name_of_leg(json.loads(os.environ["MATRIX"] or "0"))
    if name and not (re.fullmatch(r"\w[\w ./+-]*", name) and len(name) <= _NAME_CHARACTERS):
        raise ValueError("A name can have up to 60 letters, digits, spaces and . / + - _.")
    yield "name", name
    yield "artifact", "speedstats" + (f"-{quote(name, safe=' +')}" if name else "")
    event = os.environ["GITHUB_EVENT_NAME"]
    # Only a result that goes where the event says can be announced beforehand.
    if os.environ["ACCEPT"] != "true" and not (given.elsewhere or given.dry_run):
        is_advisory = given.untrusted or event == "workflow_run"
        yield "context", f"speedstats/{name}".removesuffix("/") + " (advisory)" * is_advisory
    for flag in ("post", "accept", "cache"):
        if os.environ[flag.upper()] not in ("true", "false"):
            raise ValueError(f"The input {flag} must be true or false.")
    measures = os.environ["ACCEPT"] == "false" and not os.environ["RESULTS"]
    yield "measures", json.dumps(measures)
    # A job that holds secrets runs only what it has checked against the lock itself.
    if os.environ["CACHE"] == "true" and event not in ("pull_request_target", "workflow_run"):
        yield from _cache_keys(name, measures)


def _post_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("post-arguments", add_help=False, allow_abbrev=False)
    parser.add_argument("--name")
    parser.add_argument("--repo", "--pr", "--commit", dest="elsewhere")
    parser.add_argument("--untrusted", action="store_true")
    parser.add_argument("--dry-run", action="store_true")
    try:
        return parser.parse_known_args(shlex.split(os.environ["ARGUMENTS"]))[0]
    except ValueError as error:
        raise ValueError(f"post-arguments cannot be read: {error}. Fix their quotes.") from error


def _name_of_leg(matrix: object) -> str:
    """Join the values of a matrix's leg. A hash keeps legs apart if a value had to be changed."""
    values = list(_values(matrix)) if matrix else []
    name = " ".join(values)
    if len(name) <= _NAME_CHARACTERS and all(re.fullmatch(r"\w[\w.+-]*", v) for v in values):
        return name
    readable = " ".join(re.findall(r"\w[\w.+-]*", name))[: _NAME_CHARACTERS - 9]
    return f"{readable.strip()} {_digest(values)[:8]}".strip()


def _values(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        node = [node[key] for key in sorted(node)]
    if isinstance(node, list):
        for each in node:
            yield from _values(each)
    else:
        yield node if isinstance(node, str) else json.dumps(node)


def _cache_keys(name: str, measures: bool) -> Iterator[tuple[str, str]]:
    python = b""
    with contextlib.suppress(OSError, subprocess.CalledProcessError):  # Installing will say why.
        python = subprocess.check_output([os.environ["PYTHON"], "-I", "-c", _DESCRIBE_PYTHON])
    if not (TEMP / "speedstats").exists():
        yield "own-key", f"speedstats-own-{_digest(python, LOCK.read_bytes())}"
    if measures and not os.environ.get("SPEEDSTATS_CACHE"):
        job = (os.environ["GITHUB_WORKFLOW"], os.environ["GITHUB_JOB"], name)
        yield "targets-prefix", f"speedstats-targets-{_digest(python, job)}-"
        if not (TEMP / "speedstats-targets").exists():
            (TEMP / "speedstats-targets").mkdir()
            (TEMP / "speedstats-targets" / "job-started").touch()
            yield "restores-targets", "true"


def _digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:16]


if __name__ == "__main__":
    try:
        with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
            file.writelines(f"{key}={value}\n" for key, value in outputs())
    except ValueError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
