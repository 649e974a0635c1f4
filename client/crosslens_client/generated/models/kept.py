from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

if TYPE_CHECKING:
    from ..models.kept_old_metadata import KeptOldMetadata


T = TypeVar("T", bound="Kept")


@_attrs_define
class Kept:
    """
    Attributes:
        id (str):
        etag (str):
        binned (list[str]): The ids of the copies that went to the bin.
        added_captions (list[str]): The ids of the captions that it gained.
        metadata (Any):
        old_metadata (KeptOldMetadata): Its metadata before this request.
        conflicts (list[str]): The fields in which a copy had another value. That stays with the copy.
    """

    id: str
    etag: str
    binned: list[str]
    added_captions: list[str]
    metadata: dict[str, Any]
    old_metadata: KeptOldMetadata
    conflicts: list[str]
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        id = self.id

        etag = self.etag

        binned = self.binned

        added_captions = self.added_captions

        metadata = self.metadata

        old_metadata = self.old_metadata.to_dict()

        conflicts = self.conflicts

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "id": id,
                "etag": etag,
                "binned": binned,
                "added_captions": added_captions,
                "metadata": metadata,
                "old_metadata": old_metadata,
                "conflicts": conflicts,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.kept_old_metadata import KeptOldMetadata  # noqa: PLC0415

        d = dict(src_dict)
        id = d.pop("id")

        etag = d.pop("etag")

        binned = cast(list[str], d.pop("binned"))

        added_captions = cast(list[str], d.pop("added_captions"))

        metadata = d.pop("metadata")

        old_metadata = KeptOldMetadata.from_dict(d.pop("old_metadata"))

        conflicts = cast(list[str], d.pop("conflicts"))

        kept = cls(
            id=id,
            etag=etag,
            binned=binned,
            added_captions=added_captions,
            metadata=metadata,
            old_metadata=old_metadata,
            conflicts=conflicts,
        )

        kept.additional_properties = d
        return kept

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
