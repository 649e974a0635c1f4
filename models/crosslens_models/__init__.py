"""The networks and their training. This package knows no HTTP and no storage."""
