"""The program that runs inside a target, one process per rank.

It needs only the standard library and the target's framework, on Python 3.7 or later. `boot.py`
loads this package under a private name, so every import in it is relative.
"""
