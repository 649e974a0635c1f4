class StorageError(Exception):
    """The catalogue or the files can't be read or written just now."""


class StorageFullError(StorageError):
    """The disk is full."""


class FilterError(ValueError):
    """A filter isn't well formed."""
