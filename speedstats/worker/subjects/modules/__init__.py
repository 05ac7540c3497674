"""A module of PyTorch or OneFlow as a subject: its step, weights, outputs and phases."""
