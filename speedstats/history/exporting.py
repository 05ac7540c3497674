"""Exports the history to a folder or to S3, and restores a dump from either."""

import contextlib
import json
import mimetypes
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sa

from speedstats.core.digests import digest
from speedstats.core.errors import InputError
from speedstats.core.files import require_folder
from speedstats.database import tables
from speedstats.formats import hud, torchbench
from speedstats.history import documents, dump, queries
from speedstats.history.records import Run
from speedstats.results.records import Result

Writer = Callable[[sa.Connection, Path], None]
"""A writer fills an empty folder with the history in one format."""
_S3 = "s3://"


def export(engine: sa.Engine, write: Writer, place: str) -> int:
    """Return the number of files exported. A reader never sees a half-written file."""
    is_remote = place.startswith(_S3)
    if "://" in place and not is_remote:
        raise InputError(f"Cannot export to {place[:200]}. Give a folder, or s3://BUCKET/PATH.")
    try:
        if not is_remote:
            require_folder(Path(place))
            Path(place).mkdir(parents=True, exist_ok=True)
        parent = None if is_remote else place  # A rename is atomic only within one file system.
        with tempfile.TemporaryDirectory(prefix=".speedstats-", dir=parent) as name:
            with _snapshot(engine) as connection:
                write(connection, draft := Path(name))
            files = {str(f.relative_to(draft)): f for f in sorted(draft.rglob("*")) if f.is_file()}
            publish = _upload if is_remote else _move
            publish(files, place)
    except OSError as error:
        raise InputError(f"Cannot write {place}: {error.strerror}. Fix it and retry.") from error
    return len(files)


def restore(engine: sa.Engine, place: str) -> int:
    """Restore a dump, given its file or its folder. Return the number of runs."""
    if not place.startswith(_S3):
        path = Path(place)
        return dump.restore(engine, path / dump.FILE_NAME if path.is_dir() else path)
    with tempfile.TemporaryDirectory() as folder, _bucket(place) as (client, bucket, prefix):
        key = prefix.rstrip("/") if place.endswith(".gz") else prefix + dump.FILE_NAME
        client.download_file(bucket, key, str(file := Path(folder, dump.FILE_NAME)))
        return dump.restore(engine, file)


def _snapshot(engine: sa.Engine) -> sa.Connection:
    """Open a connection that does not see runs added during the export."""
    level = {"isolation_level": "REPEATABLE READ"} if engine.name == "postgresql" else {}
    return engine.execution_options(**level).connect()


def _branch_results(connection: sa.Connection) -> Iterator[tuple[Run, Result]]:
    for run in queries.runs_where(connection, tables.runs.c.pull.is_(None)):
        yield run, documents.read_result(connection, run.id)


def _write_hud(connection: sa.Connection, folder: Path) -> None:
    """Write a `.json` file for each run, for the HUD's uploader, and one file with every record."""
    with (folder / "speedstats-hud.jsonl").open("wb") as file:
        for run, result in _branch_results(connection):
            if records := [*hud.records(result, _hud_facts(run))]:
                file.writelines(msgspec.json.encode(each) + b"\n" for each in records)
                # The uploader reads in the locale's encoding, and `json` writes only ASCII.
                text = json.dumps([*map(hud.with_axes_in_name, records)])
                (folder / f"speedstats-{run.key}.json").write_text(text)


def _hud_facts(run: Run) -> dict[str, Any]:
    """The uploader takes a field that is left out from its own job, and keeps an empty one."""
    repo = "/".join(run.commits_url.split("/")[3:])
    # The HUD identifies and sorts builds by `workflow_id`. Both ids must fit a JavaScript number.
    build = int(digest(run.branch, run.sha, run.version), 16) % 9999 + 1
    return {
        "timestamp": int(run.at),
        "schema_version": "v3",
        "name": run.configuration or "speedstats",
        **({"repo": repo} if repo else {}),
        "head_branch": run.branch,
        "head_sha": run.sha or run.version or run.key,
        "workflow_id": int(run.at) * 10_000 + build,
        "run_attempt": 1,
        "job_id": int(digest(run.key)[:12], 16) + 1,
    }


def _write_torchbench(connection: sa.Connection, folder: Path) -> None:
    for run, result in _branch_results(connection):
        document = torchbench.document(result, run.sha, run.version)
        stamp = datetime.fromtimestamp(run.at, timezone.utc)
        file = folder / run.key / f"metrics-{stamp:%Y%m%d%H%M%S}.json"
        file.parent.mkdir()
        file.write_bytes(msgspec.json.format(msgspec.json.encode(document)))


WRITERS = {"hud": _write_hud, "torchbench": _write_torchbench, "dump": dump.write_dump}


def _move(files: dict[str, Path], place: str) -> None:
    for name, file in files.items():
        Path(place, name).parent.mkdir(parents=True, exist_ok=True)
        file.replace(Path(place, name))


def _upload(files: dict[str, Path], place: str) -> None:
    with _bucket(place) as (client, bucket, prefix):
        for name, file in files.items():
            kind, encoding = mimetypes.guess_type(name)
            facts = {"ContentType": kind if kind and not encoding else "application/octet-stream"}
            client.upload_file(str(file), bucket, prefix + name, ExtraArgs=facts)


@contextlib.contextmanager
def _bucket(place: str) -> Iterator[tuple[Any, str, str]]:
    try:
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError
    except ImportError as error:
        raise InputError("S3 needs the boto3 package. Install speedstats[s3].") from error
    bucket, _, prefix = place.removeprefix(_S3).partition("/")
    try:
        yield boto3.Session().client("s3"), bucket, prefix.strip("/") and f"{prefix.strip('/')}/"
    except (BotoCoreError, ClientError, boto3.exceptions.Boto3Error) as error:
        raise InputError(
            f"Cannot use {place}: {error}. Check the bucket, the credentials and AWS_ENDPOINT_URL."
        ) from error
