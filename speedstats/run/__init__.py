"""One comparison from start to end: preparing the sides, rounds of trials, retries and resuming."""
