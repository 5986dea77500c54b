"""One reader for each container. Each is imported when its first file turns up."""
