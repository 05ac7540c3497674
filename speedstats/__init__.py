"""speedstats: is the candidate slower than the baseline, and how sure are we?"""

__version__ = "0.1.0"
