"""The kinds of source: the forms in which a picture may be given."""
