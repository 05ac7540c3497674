"""From a target's spec to a ready interpreter."""
