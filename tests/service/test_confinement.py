"""What a pull request's code can reach."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
import uv

from tests.forges.bot import SECRET, Bot
from tests.forges.downloads import programs
from tests.forges.github import TOKEN
from tests.repositories import commit
from tests.running import ROOT

PROBE = """
    import os, subprocess
    def can(act, path):
        try:
            return bool(act(path))
        except OSError:
            return False
    def tells(path):
        return any(word in open(path, "rb").read() for word in %r)
    files = [f for f in ("/proc/self/environ", "/proc/%d/environ") if can(tells, f)]
    files += [f for f in %r if can(lambda path: open(path, "rb").read(), f)]
    files += [f for f in %r if can(lambda path: open(path + "/planted", "w"), f)]
    stray = subprocess.Popen(["/bin/sleep", "987"], env={}, start_new_session=True)
    raise RuntimeError(f"user {os.getuid()} reached {len(files)} @all")
"""


@pytest.fixture(scope="module")
def open_install():
    """Install speedstats where any user can run it."""
    python = programs("python=3.11") / "python"
    with tempfile.TemporaryDirectory(prefix="speedstats-test-") as folder:
        os.chmod(folder, 0o755)
        for step in (["venv", "--python", python, "v"], ["pip", "install", "--python", "v", ROOT]):
            options = ["--quiet", "--link-mode=copy"]
            subprocess.run([uv.find_uv_bin(), *step, *options], cwd=folder, check=True, umask=0o022)
        yield Path(folder, "v")


def run_probe(bot, github, install):
    private = [str(bot.data / "speedstats.sqlite"), str(bot.data / "service.lock")]
    fixed = [str(install), str(bot.data / "mirrors"), os.environ["SPEEDSTATS_CACHE"]]
    os.mkdir(fixed[-1])
    with bot:
        secrets = [SECRET.encode(), TOKEN.encode()]
        sha = commit({"model.py": PROBE % (secrets, bot.process.pid, private, fixed)})
        bot.send_pull_event("opened", github.push(sha))
        bot.settle()
        commands = (each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
        assert ["/bin/sleep", "987"] not in commands
    return tuple(map(int, re.search(r"user (\d+) reached (\d+)", github.own()[0]).groups()))


@pytest.mark.skipif(os.getuid() != 0, reason="only root can run code as another user")
def test_as_another_user_it_reaches_nothing(github, open_install):
    folder = Path(tempfile.mkdtemp(dir=open_install.parent))
    folder.chmod(0o755)
    bot = Bot(folder, github.env, "--run-as=nobody", program=[open_install / "bin/speedstats"])
    assert run_probe(bot, github, open_install) == (65534, 0)


def test_in_a_sandbox_it_reaches_nothing(github, open_install, tmp_path):
    sandbox = [str(programs("bubblewrap") / "bwrap"), "--unshare-user", "--unshare-pid"]
    sandbox += ["--cap-drop", "ALL", "--ro-bind", "/", "/"]
    sandbox += ["--dev", "/dev", "--proc", "/proc"]
    if subprocess.call([*sandbox, "true"]):
        pytest.skip("this kernel lets bubblewrap make no namespace")
    sandbox += ["--tmpfs", str(tmp_path / "data"), "--bind", "{job}/own", "{job}/own"]
    assert (
        run_probe(Bot(tmp_path, github.env, "--sandbox", " ".join(sandbox)), github, ROOT)[1] == 0
    )


def test_trusted_code_reaches_all_of_it_but_leaves_no_process(github, tmp_path):
    (tmp_path / "install").mkdir()
    bot = Bot(tmp_path, github.env, "--trust-pr-code")
    assert run_probe(bot, github, tmp_path / "install")[1] >= 6


def test_ray_is_only_for_trusted_jobs(github, tmp_path):
    bot = Bot(tmp_path, github.env, "--sandbox=env", "--ray=auto")
    assert "Ray does not confine jobs" in bot.refusal()
