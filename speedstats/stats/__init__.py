"""Estimates, intervals and the stopping rule. Pure."""
