"""The field in which a listing, or a change by a filter, says what is odd about its filter."""

from operator import not_
from typing import Annotated

from pydantic import Field

Notes = Annotated[
    list[str],
    Field(
        description="Where the filter names a field that no item has, or compares one with the "
        "wrong type. It is left out if there is no such place.",
        exclude_if=not_,
    ),
]
