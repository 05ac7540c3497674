"""`speedstats serve`: from webhooks to measured and posted results."""
