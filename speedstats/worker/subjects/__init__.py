"""The kinds of thing that a worker can time. Each one implements `subject.Subject`."""
