"""`speedstats bisect`: finding the commit or version that caused a slowdown or a failure."""
