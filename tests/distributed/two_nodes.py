"""A two-node Ray cluster. Run it in a network namespace of its own, so that Ray reaches nothing.

It reads commands as JSON lines, runs each with the cluster's address, and prints its outcome.
"""

import contextlib
import fcntl
import importlib.util
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

_SET_FLAGS, _UP = 0x8914, 0x1


def lose_the_node_that_hangs(cluster, nodes, file):
    while not (file.exists() and file.read_text()):
        time.sleep(0.1)
    node = nodes[file.read_text()]
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    inside = raylet.children(recursive=True)
    cluster.remove_node(node, allow_graceful=False)
    for process in inside:
        with contextlib.suppress(psutil.Error):
            process.kill()


def main():
    from ray.cluster_utils import Cluster  # It reads its settings as it is imported.

    fcntl.ioctl(socket.socket(), _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP))
    head = {"num_cpus": 0, "include_dashboard": False}
    if importlib.util.find_spec("grpc"):
        head["ray_client_server_port"] = 10001
    quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
    small = {"object_store_memory": 80 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args=head | small | {"_system_config": quick})
    try:
        nodes = {}
        for name, cpus in zip("ab", map(int, sys.argv[1:]), strict=True):
            os.environ["NODE"] = name
            nodes[name] = cluster.add_node(num_cpus=cpus, **small)
        del os.environ["NODE"]
        for line in sys.stdin:
            arguments, hang, is_client = json.loads(line)
            command = [
                *arguments,
                "--ray",
                "ray://127.0.0.1:10001" if is_client else cluster.address,
            ]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            with subprocess.Popen(command, **pipes) as process:
                if hang:
                    lose_the_node_that_hangs(cluster, nodes, Path(hang))
                out = process.communicate()[0]
            print("outcome", json.dumps([process.returncode, out]), flush=True)
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # Its sockets' paths have a limit.
        os.environ |= {"RAY_TMPDIR": short, "HOME": short}
        main()
