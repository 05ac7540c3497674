"""The worker's entry point: `python boot.py FD`, where FD is its socket to the harness."""

import gc
import importlib
import importlib.util
import os
import sys

PRIVATE_NAME = "_speedstats_worker"


def main() -> None:
    # Importing a framework makes a million objects and next to no garbage: collecting meanwhile
    # costs a sixth of the start-up. Collection resumes before any step runs.
    gc_threshold = gc.get_threshold()[0]
    gc.set_threshold(0)
    folder = os.path.dirname(os.path.abspath(__file__))
    # Python put this folder on the path, where its modules would shadow the user's.
    sys.path[:] = [p for p in sys.path if os.path.realpath(p) != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location(
        PRIVATE_NAME, os.path.join(folder, "__init__.py"), submodule_search_locations=[folder]
    )
    assert spec is not None
    sys.modules[PRIVATE_NAME] = importlib.util.module_from_spec(spec)
    # It is removed, so that a workload which parses arguments on import finds none.
    descriptor = int(sys.argv.pop())
    importlib.import_module(PRIVATE_NAME + ".server").serve(descriptor, gc_threshold)


if __name__ == "__main__":
    main()
