"""Opens a user's data: its storage, its model and its prefilters."""
