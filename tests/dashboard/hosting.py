"""Exports the dashboard, and serves it as any static host would."""

import contextlib
import functools
import http.server
import os
import threading

from tests.stored import command


@contextlib.contextmanager
def hosting():
    assert command("history", "export", "www/under here", "--format", "site").status == 0
    handler = functools.partial(
        http.server.SimpleHTTPRequestHandler, directory=os.path.abspath("www")
    )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/under%20here/"
        finally:
            server.shutdown()
