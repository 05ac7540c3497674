"""What speedstats does on a pull request: the comment, the status and the labels."""
