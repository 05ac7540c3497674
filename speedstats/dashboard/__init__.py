"""The dashboard. The service and the static export show the same pages."""
