"""A short hash of any values, which is the same on every machine."""

import hashlib


def digest(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:16]
