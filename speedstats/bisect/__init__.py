"""`speedstats bisect`: finding the commit or version that brought a slowdown or a failure."""
