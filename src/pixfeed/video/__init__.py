"""Frames of video files, through PyAV."""
