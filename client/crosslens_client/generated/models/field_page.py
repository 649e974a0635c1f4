from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

if TYPE_CHECKING:
    from ..models.field_info import FieldInfo


T = TypeVar("T", bound="FieldPage")


@_attrs_define
class FieldPage:
    """
    Attributes:
        images (list[FieldInfo]): Videos count as images here.
        texts (list[FieldInfo]): A caption can also be filtered by its image's.
        next_cursor (None | str): Give this as `cursor` for the next page. It is null on the last page.
    """

    images: list[FieldInfo]
    texts: list[FieldInfo]
    next_cursor: None | str
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        images = []
        for images_item_data in self.images:
            images_item = images_item_data.to_dict()
            images.append(images_item)

        texts = []
        for texts_item_data in self.texts:
            texts_item = texts_item_data.to_dict()
            texts.append(texts_item)

        next_cursor: None | str
        next_cursor = self.next_cursor

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "images": images,
                "texts": texts,
                "next_cursor": next_cursor,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.field_info import FieldInfo  # noqa: PLC0415

        d = dict(src_dict)
        images = []
        _images = d.pop("images")
        for images_item_data in _images:
            images_item = FieldInfo.from_dict(images_item_data)

            images.append(images_item)

        texts = []
        _texts = d.pop("texts")
        for texts_item_data in _texts:
            texts_item = FieldInfo.from_dict(texts_item_data)

            texts.append(texts_item)

        def _parse_next_cursor(data: object) -> None | str:
            if data is None:
                return data
            return cast(None | str, data)

        next_cursor = _parse_next_cursor(d.pop("next_cursor"))

        field_page = cls(
            images=images,
            texts=texts,
            next_cursor=next_cursor,
        )

        field_page.additional_properties = d
        return field_page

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
