"""What a pull request's code can reach."""

import os
import re
import shlex
import socket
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
    import os, socket, subprocess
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
    files += [f for f in %r if socket.socket(socket.AF_UNIX).connect_ex(f) == 0]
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


def run_probe(bot, github, install, files=(), sockets=()):
    private = [str(bot.data / "speedstats.sqlite"), str(bot.data / "service.lock"), *files]
    fixed = [str(install), str(bot.data / "mirrors"), os.environ["SPEEDSTATS_CACHE"]]
    os.mkdir(fixed[-1])
    with bot:
        secrets = [SECRET.encode(), TOKEN.encode()]
        sha = commit({"model.py": PROBE % (secrets, bot.process.pid, private, fixed, sockets)})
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


@pytest.fixture
def surroundings(github, tmp_path):
    """Yield the service's variables, a file in its home folder, and a socket that listens."""
    bwrap = programs("bubblewrap") / "bwrap"
    if subprocess.call([bwrap, "--unshare-user", "--ro-bind", "/", "/", "true"]):
        pytest.skip("this kernel lets bubblewrap make no namespace")
    (home := tmp_path / "home").mkdir()
    (home / "key").write_text("private")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as runtime, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{runtime}/bus")
        server.listen()
        env = {"HOME": str(home), "XDG_RUNTIME_DIR": runtime}
        env["PATH"] = f"{os.environ['PATH']}:{bwrap.parent}"
        yield github.env | env, str(home / "key"), f"{runtime}/bus"


def test_in_the_example_sandbox_it_reaches_nothing(github, surroundings, open_install, tmp_path):
    env, key, bus = surroundings
    sandbox = f"--sandbox={shlex.quote(str(ROOT / 'examples/sandbox'))} {{job}}"
    bot = Bot(tmp_path, env, sandbox, program=[open_install / "bin/speedstats"])
    assert run_probe(bot, github, open_install, [key], [bus])[1] == 0
    assert "The sandbox shows" not in bot.log.read_text()


def test_a_read_only_mount_of_everything_gets_a_warning(github, surroundings, tmp_path):
    env, key, bus = surroundings
    sandbox = "bwrap --unshare-user --unshare-pid --cap-drop ALL --ro-bind / / --dev /dev "
    sandbox += f"--proc /proc --tmpfs {tmp_path / 'data'} --bind {{job}}/own {{job}}/own"
    bot = Bot(tmp_path, env, "--sandbox", sandbox)
    assert run_probe(bot, github, ROOT, [key], [bus])[1] == 2
    shown = re.search("The sandbox shows (.*) to jobs", bot.log.read_text())[1].split(", ")
    assert {env["HOME"], env["XDG_RUNTIME_DIR"]} <= {*shown}


def test_trusted_code_reaches_all_of_it_but_leaves_no_process(github, tmp_path):
    (tmp_path / "install").mkdir()
    bot = Bot(tmp_path, github.env, "--trust-pr-code")
    assert run_probe(bot, github, tmp_path / "install")[1] >= 6


def test_ray_is_only_for_trusted_jobs(github, tmp_path):
    bot = Bot(tmp_path, github.env, "--sandbox=env", "--ray=auto")
    assert "Ray does not confine jobs" in bot.refusal()
