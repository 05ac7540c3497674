"""Checking that a target's framework really imports, and which devices it sees."""

from speedstats.core import children
from speedstats.targets.interpreter import run_probe
from speedstats.targets.target import Target
from speedstats.targets.variables import process_environment

_IMPORT_TIMEOUT_S = 180
_PROGRAM = """
import importlib, json, sys
framework = importlib.import_module(sys.argv[1])
devices = {}
for kind in ("cuda", "xpu", "mps"):
    module = getattr(framework, kind, None)
    if hasattr(module, "is_available") and module.is_available():
        devices[kind] = module.device_count()
print("\\nspeedstats-probe " + json.dumps([str(framework.__version__), devices]))
"""


def check_import(target: Target) -> tuple[str, dict[str, int]]:
    """Return the framework's version, and the number of accelerators of each kind."""
    command = [str(target.python), "-c", _PROGRAM, str(target.framework)]
    # `python -c` imports from the current directory, so it runs in an empty one.
    with children.scratch_folder() as empty:
        version, counts = run_probe(command, process_environment(target), _IMPORT_TIMEOUT_S, empty)
    return version, counts
