"""Rendering a result in each format. `formats.py` lists them. Nothing here decides a verdict."""
