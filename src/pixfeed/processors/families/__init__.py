"""Each family of image processors: its settings, and the recipe that it makes of them."""
