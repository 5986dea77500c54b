"""Datasets: what turns an index into a source and its label."""
