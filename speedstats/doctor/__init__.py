"""`speedstats doctor`: checking what works on this machine."""
