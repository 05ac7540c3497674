"""The steps of action.yml: `action.py compare` and `action.py post`."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.github import actions
from speedstats.method.outcome import EXIT_STATUSES
from speedstats.results.store import load

SPEEDSTATS = [sys.executable, "-I", "-m", "speedstats"]
RESULTS = Path(os.environ["RUNNER_TEMP"], "speedstats-results")
PRIVILEGED = ("pull_request_target", "workflow_run")
STATUS_OF = {str(outcome): status for outcome, status in EXIT_STATUSES.items()}


def compare() -> int:
    if (event := os.environ["GITHUB_EVENT_NAME"]) in PRIVILEGED:
        raise InputError(f"A {event} job holds secrets, so it must not run code. Use pull_request.")
    if os.environ["CHECK"] not in ("true", "false"):
        raise InputError("The input check must be true or false.")
    options = ["--check"] if os.environ["CHECK"] == "true" else []
    if pull := actions.read_event().pull_request:
        # The checkout is GitHub's test merge, so the head commit is named instead.
        base, head = f"git:origin/{pull.base.ref}...{pull.head.sha}", f"git:{pull.head.sha}"
        options += [f"--baseline={base}", f"--candidate={head}"]
    out = RESULTS / f"{re.sub(r'[^A-Za-z0-9 +_-]', '_', os.environ['TITLE'])}.json"
    if out.exists():
        raise InputError(f"This job has a result called {out.stem} already. Give each a title.")
    RESULTS.mkdir(exist_ok=True)
    actions.append("GITHUB_OUTPUT", f"results={RESULTS}")
    status = subprocess.call([*SPEEDSTATS, "compare", *options, *_arguments(), f"--out={out}"])
    if status in EXIT_STATUSES.values() and out.exists():
        return 0  # The step that posts the result exits with its status.
    return status or 1


def post() -> int:
    event, folder = actions.read_event(), Path(os.environ["RESULTS"] or RESULTS).absolute()
    if not (files := sorted(folder.glob("*.json"))):
        raise InputError(f"There is no result in {folder}. Check the step that should make it.")
    command = [*SPEEDSTATS, "comment", *_arguments(), *map(str, files)]
    pull = event.pull_request
    is_read_only = pull and (pull.is_from_fork or os.environ["GITHUB_ACTOR"] == "dependabot[bot]")
    names_pull = any(word.partition("=")[0] == "--pr" for word in _arguments())
    if is_read_only or not (pull or event.workflow_run or names_pull):
        return _summarize(command, files, is_advisory=bool(is_read_only))
    if (status := subprocess.call(command)) or event.workflow_run:
        return status
    outcome = Path(os.environ["GITHUB_OUTPUT"]).read_text().strip().rpartition("outcome=")[2]
    return STATUS_OF[outcome]


def _summarize(command: list[str], files: list[Path], *, is_advisory: bool) -> int:
    """Write the comment to the job summary, for a job that cannot post."""
    with open(os.environ["GITHUB_STEP_SUMMARY"], "ab") as summary:
        options = ["--dry-run", *(["--untrusted"] if is_advisory else [])]
        status = subprocess.call([*command, *options], stdout=summary)
    if status or is_advisory:
        return status
    return max(EXIT_STATUSES[load(file).outcome] for file in files)


def _arguments() -> list[str]:
    try:
        return shlex.split(os.environ["ARGUMENTS"])
    except ValueError as error:
        raise InputError(f"The arguments cannot be read: {error}. Fix their quotes.") from error


if __name__ == "__main__":
    try:
        sys.exit(compare() if sys.argv[1] == "compare" else post())
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
