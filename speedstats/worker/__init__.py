"""The program that runs inside a target, as one process for each rank.

It needs only the standard library and the target's framework, on Python 3.7 or later. `boot.py`
loads this package under a private name, so every import in it is relative. The harness imports
`protocol.py` and nothing else from here.
"""
