"""TIFF: its pages, their strips or tiles, and the libraries that decode those."""
