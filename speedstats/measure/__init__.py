"""The harness's side of measuring: starting workers, taking one trial, and checking the work."""
