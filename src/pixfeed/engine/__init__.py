"""Runs programs over samples, on the pool's threads."""
