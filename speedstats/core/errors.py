"""The one exception that is the user's to mend."""


class InputError(Exception):
    """Bad usage or input. The message gives the cause and the fix; the command exits with 2."""
