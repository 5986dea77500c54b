"""Steps hold checked settings. csrc/plan turns them into work."""
