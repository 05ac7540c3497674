from pathlib import Path

from speedstats.dashboard.site import SECTIONS
from speedstats.results import store
from tests.history.nights import add, eventful, night
from tests.history.serving import get, serving
from tests.stored import command


def test_pages_need_the_token_unless_public_and_logs_always_do(db):
    (key,) = add(db, night(39, 39, eventful))
    paths = [*SECTIONS, f"runs/{key}.html", "data/series/1.json"]
    with serving() as link:
        base, _, token = link.partition("?token=")
        assert {get(base + path) for path in [*paths, "?token=wrong"]} == {401}
        assert "the log of" in get(base + paths[-2], Authorization=f"Bearer {token}")
        assert get(f"{base}metrics", Authorization=f"Bearer {token}") == 401
    with serving("--public") as link:
        base = link.removesuffix(f"?token={token}")
        assert all("the log of" not in get(base + path) for path in paths)
        assert (get(f"{base}jobs"), get(f"{base}runs/none.html")) == (401, 404)


def test_ci_machines_upload_with_a_token_of_their_own(either_db, monkeypatch):
    store.save(night(0, 0), Path("run.json"))
    monkeypatch.setenv("SPEEDSTATS_UPLOAD_TOKEN", "one, two")
    with serving() as link:
        base, _, viewing = link.partition("?token=")

        def upload(token):
            monkeypatch.setenv("SPEEDSTATS_UPLOAD_TOKEN", token)
            return command("history", "add", "run.json", "--to", base, "--configuration", "a & b")

        assert (
            "answered 401" in upload(viewing).err and get(base, Authorization="Bearer one") == 401
        )
        assert "Added" in upload("one").out and "already stored" in upload("two").out
    assert "main, a & b" in command("history", "list").out
