"""Starts the service with only its history, and sends requests to it."""

import contextlib
import os
import subprocess
import urllib.error
import urllib.request

from tests.running import SPEEDSTATS


@contextlib.contextmanager
def serving(*options):
    """Run the service, and yield the link that it prints."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    arguments = [*SPEEDSTATS, "serve", "--port=0", "--data=data", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()
    assert process.returncode == 0


def get(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as answer:
            return answer.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code
