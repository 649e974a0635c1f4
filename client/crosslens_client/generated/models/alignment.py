from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.attended_region import AttendedRegion


T = TypeVar("T", bound="Alignment")


@_attrs_define
class Alignment:
    """
    Attributes:
        text (str):
        span (list[int]): Its start and end in the text, in code points.
        regions (list[AttendedRegion]): Best first.
        term (int | None | Unset): Which of several terms it is in. Terms count from 0: the request's own image, its
            `query`, and then its `terms`.
        importance (float | None | Unset): Its share of the score, if the model weighs words.
    """

    text: str
    span: list[int]
    regions: list[AttendedRegion]
    term: int | None | Unset = UNSET
    importance: float | None | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        text = self.text

        span = self.span

        regions = []
        for regions_item_data in self.regions:
            regions_item = regions_item_data.to_dict()
            regions.append(regions_item)

        term: int | None | Unset
        if isinstance(self.term, Unset):
            term = UNSET
        else:
            term = self.term

        importance: float | None | Unset
        if isinstance(self.importance, Unset):
            importance = UNSET
        else:
            importance = self.importance

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "text": text,
                "span": span,
                "regions": regions,
            }
        )
        if term is not UNSET:
            field_dict["term"] = term
        if importance is not UNSET:
            field_dict["importance"] = importance

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.attended_region import AttendedRegion  # noqa: PLC0415

        d = dict(src_dict)
        text = d.pop("text")

        span = cast(list[int], d.pop("span"))

        regions = []
        _regions = d.pop("regions")
        for regions_item_data in _regions:
            regions_item = AttendedRegion.from_dict(regions_item_data)

            regions.append(regions_item)

        def _parse_term(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        term = _parse_term(d.pop("term", UNSET))

        def _parse_importance(data: object) -> float | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(float | None | Unset, data)

        importance = _parse_importance(d.pop("importance", UNSET))

        alignment = cls(
            text=text,
            span=span,
            regions=regions,
            term=term,
            importance=importance,
        )

        alignment.additional_properties = d
        return alignment

    @property
    def additional_keys(self) -> list[str]:
        return list(self.additional_properties.keys())

    def __getitem__(self, key: str) -> Any:
        return self.additional_properties[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.additional_properties[key] = value

    def __delitem__(self, key: str) -> None:
        del self.additional_properties[key]

    def __contains__(self, key: str) -> bool:
        return key in self.additional_properties
