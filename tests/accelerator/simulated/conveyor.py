"""A simulated library with an asynchronous device, under a name of its own.

Launching a kernel only queues it. Time is a counter, so no load on the machine sways a test.
"""

import fcntl
import os
import time

__version__ = "1"
DEVICES = int(os.environ.get("CONVEYOR_DEVICES", 1))
now = busy_until = kernel_s = 0.0
current, used, retries, is_exact = 0, set(), 0, False
time.perf_counter = lambda: now


def log(event):
    with open("calls", "a") as file:
        file.write(f"{os.getpid()} {os.environ['RANK']} {event}\n")


def allocate():
    if not used and os.environ.get("CONVEYOR_EXCLUSIVE"):
        try:
            fcntl.flock(os.open("context", os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RuntimeError("The device is busy or unavailable.") from None
    used.add(current)
    log(f"allocate {current}")


def work(seconds):
    global now
    now += seconds


def launch(seconds):
    global busy_until, kernel_s
    busy_until, kernel_s = max(now, busy_until) + seconds, kernel_s + seconds


def synchronize():
    global now
    now = max(now, busy_until) + 1e-7
