"""The version, apart from the package's own exports, so that any layer can import it."""

__version__ = "0.2.0"
