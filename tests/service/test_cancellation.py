"""A cancellation does not cut a clean-up short."""

import asyncio
import os

import psutil
import pytest

from speedstats.service.supervised_run import Launch, run_supervised
from tests.running import wait_for


def test_a_command_is_gone_when_its_run_ends_however_often_that_is_cancelled(tmp_path):
    file = tmp_path / "pid"
    launch = Launch(["sh", "-c", "echo $$ > pid; exec sleep 600"], {**os.environ}, str(tmp_path))

    async def cancel_while_it_is_being_killed():
        run = asyncio.create_task(run_supervised(launch, 600))
        pid = int(await asyncio.to_thread(wait_for, lambda: file.exists() and file.read_text()))
        supervisor = psutil.Process(pid).parent()
        supervisor.suspend()
        try:
            for _ in range(3):
                run.cancel()
                await asyncio.sleep(0.05)
            assert not run.done()
        finally:
            supervisor.resume()
        with pytest.raises(asyncio.CancelledError):
            await run
        assert not psutil.pid_exists(pid)

    asyncio.run(cancel_while_it_is_being_killed())
