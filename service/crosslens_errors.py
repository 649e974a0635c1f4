"""The errors that Crosslens expects. Each message names the cause and the remedy.

This module is outside the packages because the models and the index both raise these, and
neither may import the other or the service.
"""

import importlib.util


class CrosslensError(Exception):
    """Every expected error derives from this one."""


class InputError(CrosslensError, ValueError):
    """An image, a text, a data file or an option can't be used."""


class TooLargeError(InputError):
    """An input is past a limit."""


class FilterError(InputError):
    """A filter isn't well formed, or a field is unknown."""


class MissingSplitError(InputError):
    """A data set lacks the split that was asked for."""


class MissingExtraError(InputError):
    """An optional package isn't installed."""


class EncodingError(InputError):
    """The model failed on one input, and its device still works. Another try may succeed."""


class UnauthorisedError(CrosslensError):
    """A key is missing or wrong, or has ended."""


class ForbiddenError(CrosslensError):
    """The caller's key doesn't allow this."""


class NotFoundError(CrosslensError):
    """There is no such item, or no file for it."""


class ConflictError(CrosslensError):
    """The data's state doesn't allow this."""


class PreconditionError(ConflictError):
    """`If-Match` names another version."""


class UnavailableError(CrosslensError):
    """Nothing is wrong with the request, but it can't be served just now."""


class BusyError(UnavailableError):
    """Too many requests are waiting for the model."""


class ModelError(UnavailableError):
    """A bundle, a checkpoint or a device can't be used."""


class ModelChangedError(UnavailableError):
    """The data has moved to a model that this process has yet to load."""


class StorageError(UnavailableError):
    """The catalogue or the files can't be read or written."""


class OutageError(StorageError):
    """A server can't be reached. The log has a line for that already, and gets one at its end."""


class StorageFullError(StorageError):
    """A disk is full."""


class DamagedError(StorageError):
    """Something that was stored has changed by itself, and can't be made again."""

    def __init__(self, what: str, sign: str = "", other_remedy: str = "") -> None:
        super().__init__(
            f"{what} is damaged{sign and f' ({sign})'}. Keep this data as it is, and bring back a "
            f"backup with `crosslens restore BACKUP --data-dir NEW`. {other_remedy}".strip()
        )


def require_extra(extra: str, module: str, purpose: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise MissingExtraError(
            f"{purpose} needs {module}. Install Crosslens with its extra: '.[{extra}]'."
        )
