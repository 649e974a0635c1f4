from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..models.bin_item_type import BinItemType, check_bin_item_type
from ..types import UNSET, Unset

T = TypeVar("T", bound="BinItem")


@_attrs_define
class BinItem:
    """
    Attributes:
        id (str):
        type_ (BinItemType):
        entry (int): It tells apart the items that were deleted under one id.
        deleted (str): In UTC: when it went to the bin.
        expires (str): In UTC: when it goes for good.
        name (None | str | Unset): An image's name.
        source (None | str | Unset): The name of an image's indexed folder.
        text (None | str | Unset): A text's words.
        image_id (None | str | Unset): The id of a caption's image.
        metadata (Any | Unset):
        captions (list[str] | Unset): The captions that come back with it.
        companions (list[str] | Unset): The ids of the files that come back with it.
    """

    id: str
    type_: BinItemType
    entry: int
    deleted: str
    expires: str
    name: None | str | Unset = UNSET
    source: None | str | Unset = UNSET
    text: None | str | Unset = UNSET
    image_id: None | str | Unset = UNSET
    metadata: Any | Unset = UNSET
    captions: list[str] | Unset = UNSET
    companions: list[str] | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        id = self.id

        type_: str = self.type_

        entry = self.entry

        deleted = self.deleted

        expires = self.expires

        name: None | str | Unset
        if isinstance(self.name, Unset):
            name = UNSET
        else:
            name = self.name

        source: None | str | Unset
        if isinstance(self.source, Unset):
            source = UNSET
        else:
            source = self.source

        text: None | str | Unset
        if isinstance(self.text, Unset):
            text = UNSET
        else:
            text = self.text

        image_id: None | str | Unset
        if isinstance(self.image_id, Unset):
            image_id = UNSET
        else:
            image_id = self.image_id

        metadata = self.metadata

        captions: list[str] | Unset = UNSET
        if not isinstance(self.captions, Unset):
            captions = self.captions

        companions: list[str] | Unset = UNSET
        if not isinstance(self.companions, Unset):
            companions = self.companions

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "id": id,
                "type": type_,
                "entry": entry,
                "deleted": deleted,
                "expires": expires,
            }
        )
        if name is not UNSET:
            field_dict["name"] = name
        if source is not UNSET:
            field_dict["source"] = source
        if text is not UNSET:
            field_dict["text"] = text
        if image_id is not UNSET:
            field_dict["image_id"] = image_id
        if metadata is not UNSET:
            field_dict["metadata"] = metadata
        if captions is not UNSET:
            field_dict["captions"] = captions
        if companions is not UNSET:
            field_dict["companions"] = companions

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        id = d.pop("id")

        type_ = check_bin_item_type(d.pop("type"))

        entry = d.pop("entry")

        deleted = d.pop("deleted")

        expires = d.pop("expires")

        def _parse_name(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        name = _parse_name(d.pop("name", UNSET))

        def _parse_source(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        source = _parse_source(d.pop("source", UNSET))

        def _parse_text(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        text = _parse_text(d.pop("text", UNSET))

        def _parse_image_id(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        image_id = _parse_image_id(d.pop("image_id", UNSET))

        metadata = d.pop("metadata", UNSET)

        captions = cast(list[str], d.pop("captions", UNSET))

        companions = cast(list[str], d.pop("companions", UNSET))

        bin_item = cls(
            id=id,
            type_=type_,
            entry=entry,
            deleted=deleted,
            expires=expires,
            name=name,
            source=source,
            text=text,
            image_id=image_id,
            metadata=metadata,
            captions=captions,
            companions=companions,
        )

        bin_item.additional_properties = d
        return bin_item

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
