"""Whether a target's framework really imports, and which devices it sees."""

import json
import re
import subprocess
from dataclasses import dataclass

from speedstats.core import children
from speedstats.core.errors import InputError
from speedstats.targets.environment import process_environment
from speedstats.targets.target import Target

IMPORT_TIMEOUT_S = 180
_PROGRAM = """
import importlib, json, sys
framework = importlib.import_module(sys.argv[1])
devices = {}
for kind in ("cuda", "xpu", "mps"):
    module = getattr(framework, kind, None)
    if hasattr(module, "is_available") and module.is_available():
        devices[kind] = module.device_count()
print("\\nspeedstats-import " + json.dumps([str(framework.__version__), devices]))
"""


@dataclass(frozen=True)
class Imported:
    version: str
    accelerators: dict[str, int]
    """How many of each kind of device."""


def check_import(target: Target) -> Imported:
    command = [str(target.python), "-c", _PROGRAM, str(target.framework)]
    try:
        # `-c` imports from the current directory, so that is an empty one.
        with children.scratch_folder() as folder:
            done = children.run(
                command, env=process_environment(target), cwd=folder, timeout_s=IMPORT_TIMEOUT_S
            )
    except subprocess.TimeoutExpired as error:
        raise InputError(f"the import did not end in {IMPORT_TIMEOUT_S} s") from error
    if answer := re.search(r"^speedstats-import (.*)$", done.stdout, re.MULTILINE):
        return Imported(*json.loads(answer[1]))
    raise InputError(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")
