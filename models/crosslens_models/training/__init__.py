"""Feature extraction and training. Nothing here is needed to serve."""
