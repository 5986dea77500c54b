"""Albumentations 2.0's transforms as steps. pixfeed.albumentations exports them."""
