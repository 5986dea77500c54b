"""Large files on a disk or at a URL, and reading them in blocks."""
