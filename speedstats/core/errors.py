"""The one exception that reports the user's own mistakes."""


class InputError(Exception):
    """Bad usage or input. The message gives the cause and the fix; the command exits with 2."""
