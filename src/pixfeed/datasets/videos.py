"""VideoFolder, until the package's list of names finds it in folders.py."""

from pixfeed.datasets.folders import VideoFolder as VideoFolder
