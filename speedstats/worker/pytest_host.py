"""Running a pytest-benchmark suite one test at a time, as the harness asks for them.

pytest keeps control of the main thread, as fixtures and `with` blocks need. The worker goes on
answering requests from inside it: first from its test loop, and then from the test's own call of
`benchmark`. This module is imported only for such a suite, since it needs pytest.
"""

from __future__ import annotations

import importlib.util
import os
import re
from typing import Any, Callable, Generator

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from .protocol import LoadTests
from .refusals import Failed, Missing, Refusal, Skipped
from .subjects.benchmark_call import BenchmarkCall
from .workloads import file_hash

Measure = Callable[[BenchmarkCall, bool], Any]
"""It times a call, which is pedantic or not. If the call may not be repeated, it returns a
function that gives the call's result."""
_NEEDED_OPTIONS = ("--benchmark-enable", "--benchmark-only", "--capture=no", "--color=no", "-q")
# These plugins would run the tests in other processes, or under a tracer.
_PLUGIN_OPTIONS = {"xdist": "--numprocesses=0", "pytest_cov": "--no-cov"}


class PytestHost:
    """This is a pytest plugin. The methods whose names start with `pytest_` are its hooks."""

    def __init__(self) -> None:
        self.tests: dict[str, Any] = {}
        self._on_collected: Callable[[], None] = lambda: None
        self._skipped_files: dict[str, str] = {}
        self._refusal: Refusal | None = None
        self._waiting: list[Measure] = []
        """This holds the running test's way to measure, until the test calls `benchmark`."""

    def load(self, request: LoadTests, on_collected: Callable[[], None]) -> None:
        """Collect the tests and call `on_collected`, which never returns. Raise if that fails."""
        self._on_collected = on_collected
        os.chdir(request.folder)
        # With these, the tests would be taken for part of a distributed job or of another pytest.
        for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "PYTEST_XDIST_WORKER"):
            os.environ.pop(name, None)
        options = [o for name, o in _PLUGIN_OPTIONS.items() if importlib.util.find_spec(name)]
        options += [f"--basetemp={request.scratch}/pytest", f"-ocache_dir={request.scratch}/cache"]
        options.append(f"--benchmark-storage={request.scratch}/benchmarks")
        self._take_over_fixture()
        status = pytest.main([*_NEEDED_OPTIONS, *request.arguments, *options], plugins=[self])
        raise self._refusal or Failed(f"pytest exited with status {int(status)} before any test.")

    def hashes(self) -> dict[str, str | None]:
        return {name: file_hash(str(item.path)) for name, item in self.tests.items()}

    def run(self, name: str, measure: Measure) -> None:
        """Run one test with its fixtures. Raise unless it called `benchmark` and passed."""
        if name not in self.tests:
            reason = self._skipped_files.get(name.partition("::")[0])
            raise Skipped(reason) if reason else Missing("This side has no such test.")
        item, self._refusal, self._waiting = self.tests[name], None, [measure]
        # The next test is not known while one ends, so wider fixtures are torn down only now.
        item.session._setupstate.teardown_exact(item)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if self._refusal or self._waiting:
            raise self._refusal or Skipped("The test does not call benchmark.")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo and isinstance(outcome.excinfo[1], pytest.UsageError):
            self._refusal = self._refusal or Missing(f"pytest says: {outcome.excinfo[1]}")

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self._skipped_files[report.nodeid] = report.longrepr[2]
        # Otherwise the tests of a file that cannot be imported would only look removed.
        if report.failed and not self._refusal:
            cause = report.longreprtext.strip().rpartition("\n")[2].lstrip("E").strip()
            self._refusal = Failed(f"pytest cannot collect {report.nodeid}: {cause}")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        found = (item for item in session.items if "benchmark" in getattr(item, "fixturenames", ()))
        self.tests = {item.nodeid: item for item in found}
        if not (self._refusal or self.tests):
            self._refusal = Missing("pytest found no test that uses the benchmark fixture.")
        if not self._refusal:
            self._on_collected()
        return True

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            print(f"\n{report.longreprtext}")
            crash = getattr(report.longrepr, "reprcrash", None)
            message = crash.message if crash else report.longreprtext.strip().partition("\n")[0]
            self._refusal = self._refusal or Failed(message)
        elif report.skipped:
            reason = getattr(report, "wasxfail", None)
            reason = report.longrepr[2] if reason is None else f"It is expected to fail. {reason}"
            self._refusal = self._refusal or Skipped(re.sub("^Skipped:", "", reason).strip())

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self) -> bool:
        """A test is stopped while the other side runs, so only `--timeout` can limit it."""
        return True

    def _take_over_fixture(self) -> None:
        """Time the call, and then let the real fixture make it once more.

        So the test gets a real result, and real `benchmark.stats` of that one round.
        """
        real = BenchmarkFixture.pedantic

        def timed(fixture: Any, call: BenchmarkCall, is_pedantic: bool) -> Any:
            stand_in = self._waiting and self._waiting.pop()(call, is_pedantic)
            if stand_in:
                return real(fixture, stand_in)
            teardown = {"teardown": call.teardown} if call.teardown else {}
            return real(fixture, call.target, call.args, call.kwargs, call.setup, **teardown)

        def plain(fixture: Any, function_to_benchmark: Any, *args: Any, **kwargs: Any) -> Any:
            return timed(fixture, BenchmarkCall(function_to_benchmark, args, kwargs), False)

        def pedantic(fixture: Any, *args: Any, **kwargs: Any) -> Any:
            return timed(fixture, BenchmarkCall(*args, **kwargs), True)

        BenchmarkFixture.__call__, BenchmarkFixture.pedantic = plain, pedantic
