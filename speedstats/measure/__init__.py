"""Processes, trials and the same-work check."""
