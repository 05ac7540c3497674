"""A real Chromium: the system's, or else one that is installed for the tests."""

import contextlib
import os
import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from tests.forges.downloads import turn

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium():
    with turn():
        program = _program()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        with contextlib.closing(browser):
            yield browser


def _program():
    """None for Playwright's own."""
    if not _found() and os.geteuid() == 0 and shutil.which("apt-get"):
        for step in (["update"], ["install", "--yes", "--no-install-recommends", "chromium"]):
            subprocess.run(
                ["apt-get", "-qq", *step], env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
            )
    if not _found():
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    return _found()


def _found():
    return shutil.which("chromium") or shutil.which("google-chrome")
