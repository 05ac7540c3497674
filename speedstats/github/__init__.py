"""Talking to GitHub, GitHub Enterprise and Gitea."""
