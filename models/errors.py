"""What can go wrong in this package. Each message names the cause and the remedy."""


class ModelError(Exception):
    """A bundle, a checkpoint or a device can't be used."""


class InputError(ValueError):
    """An image, a text or a data file can't be read."""


class TooLargeError(InputError):
    """An input is past a limit."""
