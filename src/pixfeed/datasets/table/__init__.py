"""A dataset listed in a table."""
