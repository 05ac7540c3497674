"""The real worker, with one more adapter: that of the simulated library."""

import contextlib
import gc
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3]))

from speedstats.worker import server
from speedstats.worker.frameworks import ADAPTERS
from speedstats.worker.frameworks.adapter import Adapter


class ConveyorAdapter(Adapter):
    def devices(self):
        return {"belt": ["Belt"] * self.framework.DEVICES}

    def select(self, device):
        self.framework.current = self.rank

    def try_device(self, device):
        if os.environ.get("CONVEYOR_NO_KERNELS"):
            print("  what():  no kernel image is available for this belt", flush=True)
            os.abort()

    def waiter(self, device):
        return (lambda: None) if device == "cpu" else self.framework.synchronize

    def used_devices(self, device):
        return sorted(self.framework.used)

    def allocation_retries(self, device):
        return self.framework.retries

    def kernel_seconds(self, step, count, device):
        before = self.framework.kernel_s
        step()
        return self.framework.kernel_s - before

    @contextlib.contextmanager
    def without_tf32(self):
        self.framework.is_exact = True
        yield
        self.framework.is_exact = False


ADAPTERS["conveyor"] = ConveyorAdapter
server.serve(int(sys.argv.pop()), gc.get_threshold()[0])
