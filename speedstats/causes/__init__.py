"""Finding what the changed cases of a result have in common. Nothing here does any I/O."""
