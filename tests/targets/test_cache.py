"""Installs that meet each other or a signal, held still by a server that withholds the wheel."""

import functools
import http.server
import signal
import threading
from types import SimpleNamespace

import pytest

from speedstats.targets.cache import environments
from tests.targets.support import build_wheel, prepare, start_harness, value_in

WAIT_S = 60


@pytest.fixture
def download(tmp_path):
    asked, allowed = threading.Event(), threading.Event()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            asked.set()
            allowed.wait(WAIT_S)
            return super().send_head()

    wheel = build_wheel(tmp_path / "served")
    handler = functools.partial(Handler, directory=wheel.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        url = f"http://127.0.0.1:{server.server_port}/{wheel.name}"
        yield SimpleNamespace(url=url, asked=asked, allowed=allowed)
        allowed.set()
        server.shutdown()


def test_two_runs_install_once(download):
    with start_harness(download.url) as first:
        assert download.asked.wait(WAIT_S)
        with start_harness(download.url) as second:
            assert second.stdout.readline().startswith("Waiting for another run")
            download.allowed.set()
            assert second.communicate()[0] == "ready\n"
        assert first.communicate()[0].endswith("ready\n")
    assert value_in(prepare(download.url, install=False)) == 1


@pytest.mark.parametrize(("number", "left"), [(signal.SIGINT, []), (signal.SIGKILL, [None])])
def test_interrupted_install_is_done_again(download, number, left):
    with start_harness(download.url) as harness:
        assert download.asked.wait(WAIT_S)
        harness.send_signal(number)
    assert [environment.receipt() for environment in environments()] == left
    download.allowed.set()
    assert value_in(prepare(download.url)) == 1


def test_environment_is_not_removed_while_it_installs(download):
    with start_harness(download.url) as harness:
        assert download.asked.wait(WAIT_S)
        assert [environment.remove() for environment in environments()] == [False]
        download.allowed.set()
        assert harness.communicate()[0].endswith("ready\n")
