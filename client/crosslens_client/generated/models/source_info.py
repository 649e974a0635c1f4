from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.scan_report import ScanReport


T = TypeVar("T", bound="SourceInfo")


@_attrs_define
class SourceInfo:
    """
    Attributes:
        name (str):
        path (str):
        state (str): `online`, `partly_offline` or `offline`.
        images (int):
        not_seen (int): Of those, how many lie in folders that are offline.
        missing (int): Photos that are set aside until their files turn up.
        deleted (int): Files that are left out, since the API deleted them.
        scanned (None | str): In UTC: when the last whole scan began.
        excludes (list[str] | Unset): Its patterns from `--exclude`.
        watch_warning (None | str | Unset): Why this server may see changes late.
        indexing (None | ScanReport | Unset): Of this server's latest scan.
    """

    name: str
    path: str
    state: str
    images: int
    not_seen: int
    missing: int
    deleted: int
    scanned: None | str
    excludes: list[str] | Unset = UNSET
    watch_warning: None | str | Unset = UNSET
    indexing: None | ScanReport | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        from ..models.scan_report import ScanReport  # noqa: PLC0415

        name = self.name

        path = self.path

        state = self.state

        images = self.images

        not_seen = self.not_seen

        missing = self.missing

        deleted = self.deleted

        scanned: None | str
        scanned = self.scanned

        excludes: list[str] | Unset = UNSET
        if not isinstance(self.excludes, Unset):
            excludes = self.excludes

        watch_warning: None | str | Unset
        if isinstance(self.watch_warning, Unset):
            watch_warning = UNSET
        else:
            watch_warning = self.watch_warning

        indexing: dict[str, Any] | None | Unset
        if isinstance(self.indexing, Unset):
            indexing = UNSET
        elif isinstance(self.indexing, ScanReport):
            indexing = self.indexing.to_dict()
        else:
            indexing = self.indexing

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "name": name,
                "path": path,
                "state": state,
                "images": images,
                "not_seen": not_seen,
                "missing": missing,
                "deleted": deleted,
                "scanned": scanned,
            }
        )
        if excludes is not UNSET:
            field_dict["excludes"] = excludes
        if watch_warning is not UNSET:
            field_dict["watch_warning"] = watch_warning
        if indexing is not UNSET:
            field_dict["indexing"] = indexing

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.scan_report import ScanReport  # noqa: PLC0415

        d = dict(src_dict)
        name = d.pop("name")

        path = d.pop("path")

        state = d.pop("state")

        images = d.pop("images")

        not_seen = d.pop("not_seen")

        missing = d.pop("missing")

        deleted = d.pop("deleted")

        def _parse_scanned(data: object) -> None | str:
            if data is None:
                return data
            return cast(None | str, data)

        scanned = _parse_scanned(d.pop("scanned"))

        excludes = cast(list[str], d.pop("excludes", UNSET))

        def _parse_watch_warning(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        watch_warning = _parse_watch_warning(d.pop("watch_warning", UNSET))

        def _parse_indexing(data: object) -> None | ScanReport | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                indexing_type_0 = ScanReport.from_dict(data)

                return indexing_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(None | ScanReport | Unset, data)

        indexing = _parse_indexing(d.pop("indexing", UNSET))

        source_info = cls(
            name=name,
            path=path,
            state=state,
            images=images,
            not_seen=not_seen,
            missing=missing,
            deleted=deleted,
            scanned=scanned,
            excludes=excludes,
            watch_warning=watch_warning,
            indexing=indexing,
        )

        source_info.additional_properties = d
        return source_info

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
