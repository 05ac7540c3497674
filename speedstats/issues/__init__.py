"""`speedstats signal`: opening, updating and closing regression issues."""
