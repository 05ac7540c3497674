"""Running one job's comparisons."""

import asyncio
import os
import shlex
from dataclasses import replace
from pathlib import Path

from speedstats.core.errors import InputError
from speedstats.github.repo import Repo
from speedstats.method.outcome import EXIT_STATUSES
from speedstats.plan.config import Comparison, Config
from speedstats.pull_requests.base_config import base_config
from speedstats.pull_requests.comment_wording import NO_CONFIG
from speedstats.pull_requests.message import Section
from speedstats.results import store
from speedstats.results.records import Fault, Result
from speedstats.service.confinement import Confinement
from speedstats.service.jobs import Job
from speedstats.service.mirror import BASE_REF, HEAD_REF, TAGS, write_bundle
from speedstats.service.settings import Settings
from speedstats.service.supervised_run import Completed


class Runner:
    def __init__(self, settings: Settings, confinement: Confinement) -> None:
        self._settings, self._confinement = settings, confinement

    async def run(self, job: Job, repo: Repo) -> list[Section]:
        pull = await repo.pull(job.number)
        config, text = await base_config(repo, pull)
        if text is None:
            raise InputError(NO_CONFIG.format(branch=pull.base.ref))
        refspecs = [
            f"{BASE_REF}:refs/remotes/origin/{pull.base.ref}",
            *(f"{ref}:{ref}" for ref in (BASE_REF, HEAD_REF)),
        ]
        on_ray = [f"--ray={self._settings.ray}"] if self._settings.ray else []
        sections = []
        async with self._confinement.folder() as folder:
            bundle, config_file = folder / "commits.bundle", folder / "base.toml"
            mirror = self._settings.data / "mirrors" / f"{job.repo}.git"
            await write_bundle(mirror, pull, job.sha, await repo.token(), bundle)
            config_file.write_text(text, encoding="utf-8")
            for file in (bundle, config_file):
                file.chmod(0o644)
            for comparison in config.pull_requests.comparisons:
                options = _options(comparison, job, pull.base.ref, config.pull_requests.check)
                done = await self._confinement.run(
                    folder,
                    self._settings.timeout_s,
                    "compare",
                    bundle=str(bundle),
                    refspecs=[*refspecs, TAGS],
                    origin=pull.base.repo.clone_url if pull.base.repo else "",
                    config=str(config_file),
                    workload_files=_workload_files(config),
                    options=[*options, *on_ray, "--format=json"],
                )
                title = f"{comparison.name}, suite {job.suite}" if job.suite else comparison.name
                content = await asyncio.to_thread(_parse_output, done, options)
                sections.append(Section(title=title, content=content))
        return sections


def _workload_files(config: Config) -> list[str]:
    """Return the part of each workload that may be a path, as in `FILE:NAME` and `FILE.onnx`."""
    matrices = (each for suite in config.suites.values() for each in (suite.matrix, *suite.include))
    texts = {str(text) for matrix in matrices for text in matrix.get("workload", ())}
    return [os.path.normpath(text.rpartition(":")[0] or text) for text in texts]


def _options(comparison: Comparison, job: Job, base: str, is_checked: bool) -> list[str]:
    baseline = comparison.baseline or f"git:origin/{base}...{job.sha}"
    candidate = comparison.candidate or f"git:{job.sha}"
    options = [f"--baseline={baseline}", f"--candidate={candidate}"]
    if suite := job.suite or comparison.suite:
        options.append(f"--suite={suite}")
    return [*options, "--check"] if is_checked else options


def _parse_output(done: Completed, options: list[str]) -> Result | Fault:
    if done.status not in EXIT_STATUSES.values() or not done.out:
        failure = done.failure or "gave no result"
        return Fault(message=f"speedstats compare {failure}.", log=done.log)
    try:
        result = store.parse(done.out.decode(errors="replace"), Path("The job's output"))
    except InputError as error:
        return Fault(message=str(error), log=done.log)
    return replace(result, command=shlex.join(["speedstats", "compare", *options]))
