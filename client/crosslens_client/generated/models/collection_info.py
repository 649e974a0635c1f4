from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

if TYPE_CHECKING:
    from ..models.counts import Counts


T = TypeVar("T", bound="CollectionInfo")


@_attrs_define
class CollectionInfo:
    """
    Attributes:
        name (str):
        created (datetime.datetime | None): It is null for `default`.
        model (str): The name of its bundle.
        counts (Counts):
        videos (int):
        keyword_fields (list[str] | None): The fields that keywords may match, such as `metadata.title`. Null means all.
    """

    name: str
    created: datetime.datetime | None
    model: str
    counts: Counts
    videos: int
    keyword_fields: list[str] | None
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        name = self.name

        created: None | str
        if isinstance(self.created, datetime.datetime):
            created = self.created.isoformat()
        else:
            created = self.created

        model = self.model

        counts = self.counts.to_dict()

        videos = self.videos

        keyword_fields: list[str] | None
        if isinstance(self.keyword_fields, list):
            keyword_fields = self.keyword_fields

        else:
            keyword_fields = self.keyword_fields

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "name": name,
                "created": created,
                "model": model,
                "counts": counts,
                "videos": videos,
                "keyword_fields": keyword_fields,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.counts import Counts  # noqa: PLC0415

        d = dict(src_dict)
        name = d.pop("name")

        def _parse_created(data: object) -> datetime.datetime | None:
            if data is None:
                return data
            try:
                if not isinstance(data, str):
                    raise TypeError()
                created_type_0 = datetime.datetime.fromisoformat(data)

                return created_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(datetime.datetime | None, data)

        created = _parse_created(d.pop("created"))

        model = d.pop("model")

        counts = Counts.from_dict(d.pop("counts"))

        videos = d.pop("videos")

        def _parse_keyword_fields(data: object) -> list[str] | None:
            if data is None:
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                keyword_fields_type_0 = cast(list[str], data)

                return keyword_fields_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[str] | None, data)

        keyword_fields = _parse_keyword_fields(d.pop("keyword_fields"))

        collection_info = cls(
            name=name,
            created=created,
            model=model,
            counts=counts,
            videos=videos,
            keyword_fields=keyword_fields,
        )

        collection_info.additional_properties = d
        return collection_info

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
