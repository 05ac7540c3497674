import contextlib
import re

import pytest

from tests.browser import chromium
from tests.history.conftest import db, either_db, postgres  # noqa: F401


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with contextlib.closing(browser.new_context()) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on(
            "request", lambda r: re.match("file:|http://127.0.0.1", r.url) or faults.append(r.url)
        )
        yield page
        assert not faults
