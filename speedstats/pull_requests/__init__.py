"""The comment, status and labels of a pull request. Their words are in `comment_wording.py`."""
