"""What a facet asks for, and what it gives."""

from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from crosslens.validation import Sent


class Facet(Sent):
    field: str = Field(examples=["metadata.colour"])
    by: Literal["value", "year", "month"] | None = Field(
        None, description="Left out, a field of dates is counted by year, and any other by value."
    )
    ranges: list[FiniteFloat] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="Count numbers by the ranges that these bounds part.",
        examples=[[10, 50]],
    )
    limit: int = Field(20, ge=1, le=1000, description="How many of the most frequent values.")
    name: str | None = Field(None, description="Its key in the answer, if not the field's name.")

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if self.ranges and self.by:
            raise ValueError("give `ranges` or `by`, and not both")
        if any(low >= high for low, high in pairwise(self.ranges or ())):
            raise ValueError("each bound of `ranges` must be over the one before it")
        return self


class Bucket(BaseModel):
    value: Any = Field(description="A value, a year, a month, or a range such as `10..50`.")
    count: int
    min: float | None = Field(None, description="Of a range, which includes it.")
    max: float | None = Field(None, description="Of a range, which ends just under it.")
