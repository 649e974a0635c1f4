"""The one engine of a process, which runs every model."""
