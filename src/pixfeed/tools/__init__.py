"""The work behind the commands that go through a whole dataset."""
