"""The catalogue, vector indexes, file stores and cache. They know no model and no HTTP."""
