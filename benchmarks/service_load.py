"""The service under load and under SIGKILL, on both databases. Run it on an idle machine.

Usage: .venv/bin/python -m benchmarks.service_load
This process runs the tests' fake GitHub, and also sends the webhooks.
"""

import asyncio
import contextlib
import gc
import json
import os
import random
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from tests.forges import project, servers
from tests.forges.bot import TRUSTING, Bot, signed
from tests.forges.downloads import npm_json
from tests.forges.github import REPO, STRANGER, GitHub

PER_SECOND, SECONDS, KILLS = 200, 30, 50


@contextlib.contextmanager
def service(database: str) -> Iterator[tuple[Any, Any]]:
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        (folder / "repository").mkdir()
        os.chdir(folder / "repository")
        github = stack.enter_context(GitHub(project.start()).serving())
        github.files["speedstats.toml"] = project.CONFIG
        env = github.env | {"SPEEDSTATS_CACHE": str(folder / "cache")}
        if database == "PostgreSQL":
            env["SPEEDSTATS_DB"] = stack.enter_context(servers.postgres())
        stack.enter_context(contextlib.redirect_stdout(None))
        yield stack.enter_context(Bot(folder, env, *TRUSTING)), github


def load(bot: Any, github: Any) -> str:
    """Each webhook opens a pull request from a fork, so the service must post a comment on it."""
    events = npm_json("webhooks-examples", "7.6.1", "api.github.com/index.json")
    examples = next(each for each in events if each["name"] == "pull_request")["examples"]
    example = next(each for each in examples if each["action"] == "opened")
    github.repository, bodies = None, []
    for number in range(1, PER_SECOND * SECONDS + 1):
        github.push(example["pull_request"]["head"]["sha"], number, STRANGER, fork=True)
        payload = example | {
            "pull_request": example["pull_request"] | {"number": number},
            "repository": example["repository"] | {"full_name": REPO},
        }
        bodies.append(json.dumps(payload).encode())
    gc.freeze()  # Walking the OpenAPI description would stall the sender, and count as latency.
    times_ms = asyncio.run(_send(f"{bot.url}/webhook", bodies))
    peak = _peak_text(bot)
    bot.kill()
    bot.start()
    counts = re.findall(r"^speedstats_jobs\{.*\} (\S+)", bot.private("/metrics"), re.MULTILINE)
    median, p99 = statistics.median(times_ms), statistics.quantiles(times_ms, n=100)[98]
    return (
        f"{len(bodies)} webhooks of {len(bodies[0]) // 1000} kB, {len(times_ms)} accepted, "
        f"{sum(map(float, counts)):.0f} stored after a kill; median {median:.1f} ms, "
        f"p99 {p99:.1f} ms; {peak}"
    )


async def _send(url: str, bodies: list[bytes]) -> list[float]:
    """Time each request from when it was due, which avoids coordinated omission."""
    times_ms: list[float] = []

    async def send(body: bytes, due: float) -> None:
        async with session.post(url, data=body, headers=signed("pull_request", body)) as answer:
            if answer.status == 202:
                times_ms.append(1000 * (time.monotonic() - due))

    async with aiohttp.ClientSession() as session:
        started, tasks = time.monotonic(), []
        for number, body in enumerate(bodies):
            due = started + number / PER_SECOND
            await asyncio.sleep(due - time.monotonic())
            tasks.append(asyncio.create_task(send(body, due)))
        await asyncio.gather(*tasks)
    return times_ms


def kills(bot: Any, github: Any) -> str:
    sha, numbers = project.taking(0.8), range(1, KILLS // 2 + 1)
    for kill in range(KILLS):
        if kill % 2 == 0:
            assert bot.send_pull_event("opened", github.push(sha, numbers[kill // 2])) == 202
        # The delay is log-uniform from 1 ms to 10 s, so that kills also hit the short steps.
        time.sleep(10 ** random.uniform(-3, 1))
        bot.kill()
        bot.start()
    bot.settle(within_s=1200)
    comments = [github.own(number) for number in numbers]
    lost = sum(not any("**❌" in body for body in own) for own in comments)
    doubled = sum(len(own) > 1 for own in comments)
    return f"{KILLS} kills, {len(numbers)} jobs, {lost} lost, {doubled} doubled; {_peak_text(bot)}"


def _peak_text(bot: Any) -> str:
    status = Path(f"/proc/{bot.process.pid}/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    size = int(peak[1]) * 1024 if peak else psutil.Process(bot.process.pid).memory_info().rss
    return f"{size / 1e6:.0f} MB"


if __name__ == "__main__":
    for part in (load, kills):
        for database in ("SQLite", "PostgreSQL"):
            with service(database) as running:
                found = part(*running)
            print(f"{database}: {found}", flush=True)
