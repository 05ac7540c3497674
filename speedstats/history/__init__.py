"""Runs over time, in the database: their series, alerts and releases."""
