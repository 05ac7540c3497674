"""The steps of action.yml that run once speedstats is installed: `action.py STEP`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from speedstats.cli.posting import deliver
from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.github import actions
from speedstats.method.outcome import EXIT_STATUSES
from speedstats.targets.cache import environments

SPEEDSTATS = [sys.executable, "-I", "-m", "speedstats"]
TEMP = Path(os.environ["RUNNER_TEMP"])
RESULTS, ARTIFACT = TEMP / "speedstats-results", TEMP / "speedstats-artifact"
TARGETS = TEMP / "speedstats-targets"
"""This folder exists only if the action keeps the cache of targets between jobs."""
PRIVILEGED = ("pull_request_target", "workflow_run")
STATUS_OF = {str(outcome): status for outcome, status in EXIT_STATUSES.items()}
MAX_COMMENTS = 20


def compare() -> int:
    if (name := os.environ["GITHUB_EVENT_NAME"]) in PRIVILEGED:
        raise InputError(f"A {name} job holds secrets, so it must not run code. Use pull_request.")
    if os.environ["CHECK"] not in ("true", "false"):
        raise InputError("The input check must be true or false.")
    options = ["--check"] if os.environ["CHECK"] == "true" else []
    event = actions.read_event()
    if pull := event.pull_request:
        # The checkout is GitHub's test merge, so the head commit is named instead.
        base, head = f"git:origin/{pull.base.ref}...{pull.head.sha}", f"git:{pull.head.sha}"
        options += [f"--baseline={base}", f"--candidate={head}"]
    elif group := event.merge_group:
        options += [f"--baseline=git:{group.base_sha}", f"--candidate=git:{group.head_sha}"]
    out = RESULTS / f"{re.sub(r'[^A-Za-z0-9 +_-]', '_', os.environ['TITLE'])}.json"
    if out.exists():
        raise InputError(f"This job has a result called {out.stem} already. Give each a title.")
    RESULTS.mkdir(exist_ok=True)
    actions.append("GITHUB_OUTPUT", f"results={RESULTS}")
    status = subprocess.call([*SPEEDSTATS, "compare", *options, *_arguments(), f"--out={out}"])
    if status not in EXIT_STATUSES.values() or not out.exists():
        return status or 1
    # The artifact has a folder of its own name, so that several can be downloaded together.
    shutil.rmtree(ARTIFACT, ignore_errors=True)
    shutil.copytree(RESULTS, ARTIFACT / os.environ["ARTIFACT"])
    return 0  # The step that posts the result exits with its status.


def post() -> int:
    if (TEMP / "speedstats-failed").exists():
        raise InputError("An earlier comparison in this job failed, so the results are incomplete.")
    folder = Path(os.environ["RESULTS"] or RESULTS).absolute()
    folders = {os.environ["NAME"]: folder}
    if not any(folder.glob("*.json")):
        prefix = re.compile("speedstats(-|$)")
        artifacts = (each for each in sorted(folder.glob("*")) if prefix.match(each.name))
        folders = {unquote(prefix.sub("", each.name, count=1)): each for each in artifacts}
    listed = {name: sorted(each.glob("*.json")) for name, each in folders.items()}
    if not (files := {name: found for name, found in listed.items() if found}):
        raise InputError(f"There is no result in {folder}. Check the step that should make it.")
    if len(files) > MAX_COMMENTS:
        raise InputError(f"{folder} has more than {MAX_COMMENTS} artifacts. Post fewer at a time.")
    return max(_post(name, found) for name, found in files.items())


def accept() -> int:
    from speedstats.pull_requests.from_ci import apply_accepting_label

    deliver(apply_accepting_label(print))
    return 0


def prune() -> int:
    """Remove the environments that this job did not use, and name those that later jobs can use.

    The next push has another head, so a new build of the head is no reason to save the cache again.
    """
    started = datetime.fromtimestamp((TARGETS / "job-started").stat().st_mtime)
    pull, lasting = actions.read_event().pull_request, []
    for environment in environments():
        receipt = environment.receipt()
        if not receipt or environment.last_used() < started:
            environment.remove()
        elif not (pull and f"(commit {pull.head.sha[:9]})" in receipt.spec):
            lasting.append(environment.name)
    if lasting:
        actions.append("GITHUB_OUTPUT", f"key={os.environ['PREFIX']}{digest(lasting)}")
    return 0


def _post(name: str, files: list[Path]) -> int:
    event, named = actions.read_event(), [f"--name={name}"] if name else []
    command = [*SPEEDSTATS, "comment", *named, *_arguments(), *map(str, files)]
    is_fork = bool(event.pull_request and event.pull_request.is_from_fork)
    names_pull = any(word.partition("=")[0] == "--pr" for word in _arguments())
    has_pull = event.pull_request or event.merge_group or event.workflow_run or names_pull
    if is_fork or not has_pull or "--dry-run" in _arguments():
        return _summarize(command, files, is_advisory=is_fork)
    if (status := subprocess.call(command)) or event.workflow_run:
        return status
    outcome = Path(os.environ["GITHUB_OUTPUT"]).read_text().strip().rpartition("outcome=")[2]
    return STATUS_OF[outcome]


def _summarize(command: list[str], files: list[Path], *, is_advisory: bool) -> int:
    """Write the comment to the job summary, for a job that cannot post."""
    from speedstats.results.store import load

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
    if TARGETS.exists():
        os.environ.setdefault("SPEEDSTATS_CACHE", str(TARGETS))
    try:
        steps = {"compare": compare, "post": post, "accept": accept, "prune": prune}
        sys.exit(steps[sys.argv[1]]())
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
