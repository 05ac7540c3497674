"""The workers of one side, one for each rank. They all get the same requests."""

import contextlib
import os
import select
import signal
import time
from typing import Any

import msgspec

from speedstats.core import children, clock
from speedstats.core.errors import InputError
from speedstats.core.units import duration_text
from speedstats.measure import faults, launch
from speedstats.measure.faults import SideFault
from speedstats.measure.launch import SideSetup
from speedstats.measure.memory_cap import MemoryCap
from speedstats.measure.worker_process import WorkerProcess
from speedstats.worker.protocol import Reply, Request

_POLL_S = 0.25
_GRACE_S = 1.0


class WorkerGroup:
    """The group is stopped between requests, so that none of its threads or children runs during
    the other side's steps. After a fault it is ended."""

    def __init__(self, setup: SideSetup, world_size: int, timeout_s: float) -> None:
        launch.forget_tuning(setup)
        envs = launch.rank_environments(setup, world_size)
        self.spare_cores = launch.spare_cores(envs)
        self._kernel_kills = faults.kernel_kills()
        self.ranks = [WorkerProcess(setup.target, env) for env in envs]
        self._cap = MemoryCap([rank.process for rank in self.ranks], setup.memory_limit_bytes)
        self._is_ended = False
        self._timeout_s = timeout_s
        self._deadline = 0.0

    def send(self, request: Request[Any], expected_s: float) -> None:
        """`expected_s` is what a request for many samples should take. It may take twice that."""
        self._signal(signal.SIGCONT)
        self._deadline = clock.now() + self._timeout_s + 2 * expected_s
        for rank in self.ranks:
            rank.send(request)

    def receive(self, request: Request[Reply]) -> list[Reply]:
        """Wait for each rank's reply to the request that was sent. Raise SideFault if one fails."""
        values: dict[WorkerProcess, Any] = {}
        while waiting := [rank for rank in self.ranks if rank not in values]:
            readable = _readable(waiting)
            for rank in readable:
                if (reply := self._read(rank)) is not None:
                    values[rank] = reply["value"]
            if not readable:
                self._check_on(waiting)
        self._signal(signal.SIGSTOP)
        if self._cap.check():
            raise self._death(self.ranks[0])
        return [msgspec.convert(values[rank], request.reply_type()) for rank in self.ranks]

    def forget_logs(self) -> None:
        for rank in self.ranks:
            rank.forget_log()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def end(self) -> list[str]:
        """End every rank, and return their logs."""
        if self._is_ended:
            return [""] * len(self.ranks)
        self._is_ended = True
        self._cap.stop()
        self.kill()
        return [rank.end() for rank in self.ranks]

    def _read(self, rank: WorkerProcess) -> dict[str, Any] | None:
        try:
            reply = rank.read()
        except EOFError:
            raise self._death(rank) from None
        if reply is None or "value" in reply:
            return reply
        # A rank whose peer died raises too, and the death is the cause.
        for other in self.ranks:
            if other is not rank and other.exit_code(0.1 / len(self.ranks)) is not None:
                raise self._death(other)
        status, message = reply["failure"]["status"], reply["failure"]["message"]
        if status == "skipped":  # The worker is as good as before, and can run the next test.
            self._signal(signal.SIGSTOP)
            raise SideFault(status, message)
        log = self.end()[self.ranks.index(rank)]
        if status == "misused":
            raise InputError(message)
        if status != "error":
            raise SideFault(status, message)
        prefix = f"{self._name(rank)} raised " if len(self.ranks) > 1 else ""
        raise faults.from_exception(message, prefix, log)

    def _check_on(self, waiting: list[WorkerProcess]) -> None:
        # A dead worker's children can keep its socket open.
        for rank in self.ranks:
            if rank.process.poll() is not None:
                raise self._death(rank)
        if clock.now() > self._deadline:
            raise self._timeout(waiting)

    def _death(self, rank: WorkerProcess) -> SideFault:
        code = rank.exit_code(_GRACE_S)
        log = self.end()[self.ranks.index(rank)]
        if self._cap.is_exceeded:
            return SideFault("oom", self._cap.message, log, "went over --memory-limit")
        kernel_killed = faults.kernel_kills() > self._kernel_kills
        return faults.from_exit(code, self._name(rank), log, kernel_killed=kernel_killed)

    def _timeout(self, waiting: list[WorkerProcess]) -> SideFault:
        for rank in waiting:
            with contextlib.suppress(OSError):  # The worker answers by printing where it is.
                os.kill(rank.process.pid, signal.SIGUSR2)
        time.sleep(_POLL_S)
        logs = dict(zip(self.ranks, self.end(), strict=True))
        who = self._name(waiting[0]) if len(waiting) == 1 else f"{len(waiting)} ranks"
        return SideFault(
            "timeout",
            f"{who} gave no answer in {duration_text(self._timeout_s)}. "
            "If the work is only slow, raise --timeout.",
            "".join(logs[rank] for rank in waiting[:2]),
        )

    def _name(self, rank: WorkerProcess) -> str:
        return f"Rank {self.ranks.index(rank)}" if len(self.ranks) > 1 else "The worker"

    def _signal(self, number: signal.Signals) -> None:
        for rank in self.ranks:
            children.signal_group(rank.process, number)


def _readable(ranks: list[WorkerProcess]) -> list[WorkerProcess]:
    ready, _, _ = select.select([rank.socket for rank in ranks], [], [], _POLL_S)
    return [rank for rank in ranks if rank.socket in ready]
