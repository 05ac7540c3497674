"""`speedstats nightly`: measuring a matrix of builds and recording them in the history."""
