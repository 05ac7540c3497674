"""Nothing is lost or doubled, on either database."""

import asyncio
import contextlib
import signal
import zlib

import psutil
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from speedstats.core.errors import InputError
from speedstats.database.engine import failure_text, open_database
from speedstats.database.tables import jobs, metadata
from speedstats.pull_requests.message import Section
from speedstats.results.records import Fault
from speedstats.service.jobs import Job
from speedstats.service.queue import Queue
from tests.forges import project, servers
from tests.forges.bot import TRUSTING, Bot
from tests.forges.github import STRANGER
from tests.repositories import commit
from tests.running import wait_for
from tests.stored import command


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    is_file = request.param == "sqlite"
    with contextlib.nullcontext(str(tmp_path / "db")) if is_file else servers.postgres() as place:
        yield place


def test_the_migrations_give_todays_tables_and_a_newer_database_is_refused(database):
    engine = open_database(database)
    with engine.begin() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "speedstats_version"}
        )
        assert compare_metadata(context, metadata) == []
        connection.exec_driver_sql("UPDATE speedstats_version SET version_num = '9999'")
    engine.dispose()
    with pytest.raises(InputError, match="A newer speedstats"):
        open_database(database)


@pytest.mark.parametrize(
    ("pragma", "state"), [("query_only", "read-only"), ("max_page_count", "full")]
)
def test_an_sqlite_file_that_can_store_no_job_says_why(pragma, state, tmp_path):
    engine = open_database(str(tmp_path / "db"))
    engine.dispose()
    sa.event.listen(engine, "connect", lambda driver, _: driver.execute(f"PRAGMA {pragma} = 1"))
    queue = Queue(engine)
    assert asyncio.run(queue.newest(1)) == []
    with pytest.raises(sa.exc.DBAPIError) as failure:
        asyncio.run(queue.check_writable())
    engine.dispose()
    assert failure_text(failure.value) == f"The database is {state}."


def test_the_health_check_fails_while_postgresql_is_read_only(github, tmp_path):
    with servers.postgres() as place:
        engine = open_database(place)
        admin = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        with admin, Bot(tmp_path, github.env | {"SPEEDSTATS_DB": place}, *TRUSTING) as bot:
            for setting, answer in (
                ("on", (503, "The database is read-only.\n")),
                ("off", (200, "ok\n")),
            ):
                admin.exec_driver_sql(f"ALTER SYSTEM SET default_transaction_read_only = {setting}")
                admin.exec_driver_sql("SELECT pg_reload_conf()")
                wait_for(lambda answer=answer: bot.ask("/healthz") == answer)
            assert bot.jobs() == []
        engine.dispose()


def test_the_urls_own_options_win_over_the_timeouts_for_a_dead_connection():
    with servers.postgres() as place:
        engine = open_database(f"{place}?connect_timeout=40&options=-c%20lock_timeout%3D7s")
        with engine.connect() as connection:
            given = connection.connection.driver_connection.info.get_parameters()
            assert connection.exec_driver_sql("SHOW lock_timeout").scalar() == "7s"
        engine.dispose()
    assert (given["connect_timeout"], given["tcp_user_timeout"]) == ("40", "8000")


def test_a_service_that_loses_its_lock_posts_nothing_until_it_has_it_again(github, tmp_path):
    def open_pull(sha):
        return bot.send_pull_event("opened", github.push(sha, author=STRANGER), by=STRANGER)

    # The history's lock has an even key, and the service's an odd one.
    holder = "FROM pg_locks WHERE locktype = 'advisory' AND objid::bigint & 1 = 1"
    with servers.postgres() as place:
        engine, env = open_database(place), github.env | {"SPEEDSTATS_DB": place}
        admin = engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        with admin, Bot(tmp_path, env, *TRUSTING) as bot:

            def disconnect():
                ended = admin.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 9000) {holder}")
                assert ended.scalars().all() == [True]

            disconnect()
            assert open_pull(project.taking(0.3)) == 202 and bot.settle() == ["held"]
            (tmp_path / "other").mkdir()
            assert "Another service is using" in Bot(tmp_path / "other", env, *TRUSTING).refusal()

            bot.process.send_signal(signal.SIGSTOP)
            try:
                disconnect()
                other = Bot(tmp_path / "other", env, *TRUSTING, "--name=other")
                other.start()
            finally:
                bot.process.send_signal(signal.SIGCONT)
            with contextlib.ExitStack() as stack:
                stack.push(other)
                assert bot.ask("/healthz") == (503, "The database is in use by another service.\n")
                assert open_pull(sha := project.taking(0.4)) == 503
                other.send_pull_event("synchronize", github.pulls[1], by=STRANGER)
                other.settle()
                assert github.states(sha) == []
                assert github.states(sha, "speedstats/other") == ["pending"]
            wait_for(lambda: bot.ask("/healthz")[0] == 200)
        engine.dispose()


def test_a_fault_without_a_result_is_masked_when_stored_and_when_read(tmp_path, monkeypatch):
    monkeypatch.setenv("MIRROR_PASSWORD", "hunter2-9x")
    fault = Fault(message="Denied for hunter2-9x.", log="login hunter2-9x")
    engine = open_database(str(tmp_path / "db"))
    queue = Queue(engine)
    job = Job(key="k", kind="opened", repo="a/b", number=1, sender="", sent_at=0)
    asyncio.run(queue.add(job))
    (job,) = asyncio.run(queue.newest(1))
    asyncio.run(queue.finish(job, [Section(title="t", content=fault)]))
    with engine.begin() as connection:
        stored = zlib.decompress(connection.scalar(sa.select(jobs.c.sections)))
        assert stored.count(b"****") == 2 and b"hunter2" not in stored
        as_released = zlib.compress(stored.replace(b"****", b"hunter2-9x"))
        connection.execute(jobs.update().values(sections=as_released))
    (section,) = asyncio.run(queue.sections(job))
    engine.dispose()
    assert (section.content.message, section.content.log) == ("Denied for ****.", "login ****")


def test_an_empty_variable_does_not_start_a_new_history(monkeypatch):
    monkeypatch.setenv("SPEEDSTATS_DB", "")
    run = command("history", "list")
    assert run.status == 2 and "SPEEDSTATS_DB is empty" in run.err


def test_a_kill_at_each_step_ends_in_one_comment(github, database, tmp_path):
    file = tmp_path / "pid"
    once = project.HANG.format(str(file)).replace("\n", "; ")
    sha = commit({"model.py": f"import os\nSECONDS = 0.8\nif not os.path.exists('{file}'): {once}"})
    pull = github.push(sha)
    github.label("automerge")
    steps = ("GET .*/pulls/1", "POST .*/comments", "POST .*/statuses/.*")
    # A failure is posted as a new comment, which replaces the pending one.
    steps += ("POST .*/1/comments", "DELETE .*/comments/.*", "DELETE .*/labels/.*")
    for step in steps:
        github.trouble(step, 502, after_effect=True, message=step)
    with Bot(tmp_path, github.env | {"SPEEDSTATS_DB": database}, *TRUSTING) as bot:
        other = Bot(tmp_path / "other", bot.env, *TRUSTING)
        assert "Another service is using" in other.refusal()
        assert bot.send_pull_event("opened", pull) == 202
        for step in steps:
            if step == "POST .*/1/comments":
                pid = int(wait_for(lambda: file.exists() and file.read_text()))
                bot.kill()
                wait_for(lambda pid=pid: not psutil.pid_exists(pid))
                bot.start()
            wait_for(lambda step=step: f"({step})" in bot.log.read_text(), 300)
            bot.kill()
            bot.start()
        assert bot.settle() == ["done"]
    (body,) = github.own()
    assert "**❌" in body and "automerge was removed" in body
    assert (github.states(sha)[-1], github.labels()) == ("failure", [])
    assert not list((tmp_path / "work").iterdir())


def test_a_result_waits_out_a_rate_limit_and_a_locked_thread_keeps_no_status_back(bot, github):
    github.trouble("POST .*/comments", None)
    github.trouble("POST .*/comments", 429, headers={"Retry-After": "3"})
    for request in ("POST .*/comments", "PATCH .*"):
        github.trouble(request, 403, message="Unable to create comment because issue is locked.")
    bot.send_pull_event("opened", github.push(sha := project.taking(0.8)))
    bot.settle()
    assert github.states(sha) == ["pending", "failure"]
    assert "waits 3 s" in bot.log.read_text() and "issue is locked" in bot.log.read_text()
    assert 'speedstats_forge_failures_total{kind="limit"} 1.0' in bot.private("/metrics")


def test_trouble_with_one_commit_holds_no_other_back(bot, github):
    old, new = project.taking(0.05), project.taking(0.8)
    github.trouble("GET .*/pulls/1", None, times=2)
    github.trouble("GET .*/pulls/1", 502)  # The third is the measurer's.
    github.trouble(f"POST .*/statuses/{old}", 422, times=99)
    github.trouble("PATCH .*", 403, times=2)
    bot.send_pull_event("opened", github.push(old))
    wait_for(lambda: "nor its status was posted" in bot.log.read_text(), 200)
    bot.send_pull_event("synchronize", github.push(new))
    wait_for(lambda: "failure" in github.states(new), 200)
    assert "waits 1 s" in bot.log.read_text()
