"""Turning a target, such as `torch` or `git:main`, into an interpreter that is ready to run."""
