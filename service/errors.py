"""What a request can run into, beyond the errors of `models` and `index`."""


class NotFoundError(Exception):
    """No such item."""


class PreconditionError(Exception):
    """`If-Match` names another version."""


class ConflictError(Exception):
    """The data's state doesn't allow this."""


class ModelChangedError(Exception):
    """The data has moved to a model that this process has yet to load."""


class BusyError(Exception):
    """Too many requests are waiting for the model."""


def not_found(kind: str, item_id: str) -> NotFoundError:
    return NotFoundError(
        f"There is no {kind[:-1]} with the id {item_id!r}. GET /v1/{kind} lists them."
    )
