"""Built-in workloads. Written against PyTorch's API; they run unedited under OneFlow."""
