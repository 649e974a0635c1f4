"""A user's data, opened: its storage, its model and its prefilters."""
