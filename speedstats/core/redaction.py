"""Hiding credentials in text that is printed or stored."""

import re


def without_secrets(text: str) -> str:
    """Mask the user name, password or token in every URL. SSH's `git@` is not a secret."""
    return re.sub(r"(?<=://)(?!git@)[^/\s]+@", "****@", text)
