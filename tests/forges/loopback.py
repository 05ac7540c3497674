"""Running a command in a network namespace that has only loopback: `[*ONLY, *command]`."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

# Gitea refuses to run as root, so the user keeps their identity.
_USER = [] if os.getuid() == 0 else ["--map-current-user", "--keep-caps"]
ONLY = ["unshare", *_USER, "--net", sys.executable, "-I", __file__]
_SET_FLAGS, _UP = 0x8914, 0x1


def is_possible():
    return sys.platform == "linux" and subprocess.call([*ONLY, "true"]) == 0


if __name__ == "__main__":
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH14x", b"lo", _UP))
    os.execvp(sys.argv[1], sys.argv[1:])
