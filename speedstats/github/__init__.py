"""The client for GitHub, GitHub Enterprise and Gitea. "Forge" means any of the three."""
