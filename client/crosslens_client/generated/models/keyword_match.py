from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

T = TypeVar("T", bound="KeywordMatch")


@_attrs_define
class KeywordMatch:
    """
    Attributes:
        field (str): Such as `id`, `name`, `text`, `captions`, `picture` or `metadata.title`.
        text (str):
        span (list[int]): Its start and end in the field's value, in code points.
        context (str): The text, with up to 60 code points on each side.
        box (list[float] | None | Unset): Of its line or its face: `[x1, y1, x2, y2]`, from 0 to 1 on the upright image.
        text_id (None | str | Unset): Of the caption that it is in.
    """

    field: str
    text: str
    span: list[int]
    context: str
    box: list[float] | None | Unset = UNSET
    text_id: None | str | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        field = self.field

        text = self.text

        span = self.span

        context = self.context

        box: list[float] | None | Unset
        if isinstance(self.box, Unset):
            box = UNSET
        elif isinstance(self.box, list):
            box = self.box

        else:
            box = self.box

        text_id: None | str | Unset
        if isinstance(self.text_id, Unset):
            text_id = UNSET
        else:
            text_id = self.text_id

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "field": field,
                "text": text,
                "span": span,
                "context": context,
            }
        )
        if box is not UNSET:
            field_dict["box"] = box
        if text_id is not UNSET:
            field_dict["text_id"] = text_id

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        field = d.pop("field")

        text = d.pop("text")

        span = cast(list[int], d.pop("span"))

        context = d.pop("context")

        def _parse_box(data: object) -> list[float] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                box_type_0 = cast(list[float], data)

                return box_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[float] | None | Unset, data)

        box = _parse_box(d.pop("box", UNSET))

        def _parse_text_id(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        text_id = _parse_text_id(d.pop("text_id", UNSET))

        keyword_match = cls(
            field=field,
            text=text,
            span=span,
            context=context,
            box=box,
            text_id=text_id,
        )

        keyword_match.additional_properties = d
        return keyword_match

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
