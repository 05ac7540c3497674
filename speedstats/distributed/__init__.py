"""Spreading a suite over machines: Ray clusters, and merging the results of shards."""
