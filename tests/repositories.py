"""Real git repositories for a test."""

import subprocess
from pathlib import Path

from tests.running import FAKE_CLOCK, write

BENCH = FAKE_CLOCK + "import model\ndef f(): return lambda: time.sleep(model.SECONDS)\n"


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def commit(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write(text, name)
    git("add", *files)
    git("commit", "-qm", "change")
    return git("rev-parse", "HEAD")


def times(run):
    assert run.status == 0, run.out + run.err
    return [round(run.case[role]["value"]) for role in ("baseline", "candidate")]
