"""Verdicts, markers and the outcome. Pure, and nothing else decides them."""
