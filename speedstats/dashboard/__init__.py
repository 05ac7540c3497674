"""The dashboard's pages, the same from the service and as static files."""
