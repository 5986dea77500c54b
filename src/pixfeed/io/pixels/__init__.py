"""Stored samples, and their conversion to the pixels that a caller asks for."""
