"""Child processes that never outlive the harness."""
