"""`speedstats calibrate`: measuring how small a change this machine can detect."""
