"""`speedstats diff`: comparing stored results.

The folder is not called `diff`, because `speedstats.diff` is a public function.
"""
