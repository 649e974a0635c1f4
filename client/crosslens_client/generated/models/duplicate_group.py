from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import define as _attrs_define
from attrs import field as _attrs_field

if TYPE_CHECKING:
    from ..models.copy import Copy


T = TypeVar("T", bound="DuplicateGroup")


@_attrs_define
class DuplicateGroup:
    """
    Attributes:
        best (str): The best image's id. Pixels decide, then companions, EXIF, bytes, captions and metadata.
        count (int):
        identical (bool): Whether the listed images have the same bytes.
        images (list[Copy]): At most 1,000 images, with the best first.
    """

    best: str
    count: int
    identical: bool
    images: list[Copy]
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        best = self.best

        count = self.count

        identical = self.identical

        images = []
        for images_item_data in self.images:
            images_item = images_item_data.to_dict()
            images.append(images_item)

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "best": best,
                "count": count,
                "identical": identical,
                "images": images,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.copy import Copy  # noqa: PLC0415

        d = dict(src_dict)
        best = d.pop("best")

        count = d.pop("count")

        identical = d.pop("identical")

        images = []
        _images = d.pop("images")
        for images_item_data in _images:
            images_item = Copy.from_dict(images_item_data)

            images.append(images_item)

        duplicate_group = cls(
            best=best,
            count=count,
            identical=identical,
            images=images,
        )

        duplicate_group.additional_properties = d
        return duplicate_group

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
