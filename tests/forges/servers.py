"""Real Gitea, PostgreSQL and S3 servers, on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

from tests.forges.downloads import NOT_ROOT, free_port, programs, server_folder
from tests.running import wait_for

_GITEA = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def ask(self, user, method, path, **data):
        headers = {
            "Authorization": f"token {self.tokens[user]}",
            "Content-Type": "application/json",
        }
        body = json.dumps(data).encode() if data else None
        request = urllib.request.Request(f"{self.url}/api/v1{path}", body, headers, method=method)
        with urllib.request.urlopen(request) as answer:
            return json.loads(answer.read() or "null")


@contextlib.contextmanager
def gitea(*users):
    program, port = programs("gitea=1.25") / "gitea", free_port()
    with server_folder() as folder:
        config = Path(folder, "app.ini")
        config.write_text(_GITEA.format(port=port))
        config.chmod(0o666)
        command = [program, "--work-path", folder, "--config", config]
        env = {"HOME": folder, "PATH": f"{program.parent}:{os.defpath}", "USER": "git"}
        how = {"env": env, "cwd": folder, **NOT_ROOT}

        def run(*arguments):
            return subprocess.check_output([*command, *arguments], text=True, **how)

        run("migrate")
        tokens = {}
        for user in users:
            account = ["--email", f"{user}@example.com", "--must-change-password=false"]
            run("admin", "user", "create", "--username", user, "--random-password", *account)
            made = run(
                "admin", "user", "generate-access-token", "-u", user, "--scopes=all", "--raw"
            )
            tokens[user] = made.split()[-1]
        with _running([*command, "web"], how):
            server = Gitea(f"http://127.0.0.1:{port}", tokens)
            wait_for(lambda: _works(server.ask, users[0], "GET", "/version"))
            yield server


@contextlib.contextmanager
def postgres():
    """Run PostgreSQL, and yield the URL of its database."""
    folder, port = programs("postgresql=17"), free_port()
    with server_folder() as data:
        how = {"cwd": data, "stdout": subprocess.DEVNULL, **NOT_ROOT}
        subprocess.run(
            [folder / "initdb", "-D", data, "-U", "bot", "-A", "trust"], check=True, **how
        )
        address = ["-h", "127.0.0.1", "-p", str(port)]
        command = [folder / "postgres", "-D", data, *address, "-k", "", "--log_min_messages=fatal"]
        is_ready = [folder / "pg_isready", "-q", *address, "-U", "bot", "-d", "postgres"]
        with _running(command, how):
            wait_for(lambda: subprocess.call(is_ready) == 0)
            yield f"postgresql://bot@127.0.0.1:{port}/postgres"


@contextlib.contextmanager
def s3():
    """Run SeaweedFS, and yield the variables that send a client to it and nowhere else.

    Its log goes to stderr, which pytest shows if the test fails.
    """
    program = programs("seaweedfs") / "weed"
    parts = ("master", "volume", "filer", "s3")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    with server_folder() as data, _reserved_ports(names) as ports:
        keys = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
        command = [program, "server", "-s3", f"-dir={data}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-s3.port.iceberg=0"]
        command += [f"-{name}={port}" for name, port in ports.items()]
        url = f"http://127.0.0.1:{ports['s3.port']}"
        with subprocess.Popen(command, cwd=data, env=keys) as process:

            def answers():
                assert process.poll() is None, "SeaweedFS has stopped. See its log in stderr."
                return _works(urllib.request.urlopen, f"{url}/status", None, 5)

            try:
                wait_for(answers).close()
                yield keys | {
                    "AWS_ENDPOINT_URL": url,
                    "AWS_EC2_METADATA_DISABLED": "true",
                    "AWS_DEFAULT_REGION": "us-east-1",
                }
            finally:
                process.kill()


@contextlib.contextmanager
def _reserved_ports(names):
    """Yield a different port for each name.

    Linux gives a bound port to no connection and to nobody who asks for any free port, but a
    server may still listen on it if both sockets have SO_REUSEADDR. Other systems refuse that.
    """
    with contextlib.ExitStack() as stack:
        ports = {}
        for name in names:
            holder = stack.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            ports[name] = holder.getsockname()[1]
        if sys.platform != "linux":
            stack.close()
        yield ports


@contextlib.contextmanager
def _running(command, how):
    with subprocess.Popen(command, **how) as process:
        try:
            yield
        finally:
            process.send_signal(signal.SIGINT)


def _works(call, *arguments):
    with contextlib.suppress(OSError):
        return call(*arguments)
