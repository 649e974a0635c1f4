from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.backfill_report import BackfillReport
    from ..models.cache_info import CacheInfo
    from ..models.caller_info import CallerInfo
    from ..models.counts import Counts
    from ..models.devices import Devices
    from ..models.model_info import ModelInfo
    from ..models.scan_report import ScanReport
    from ..models.upgrade_report import UpgradeReport


T = TypeVar("T", bound="Info")


@_attrs_define
class Info:
    """
    Attributes:
        version (str):
        model (ModelInfo):
        devices (Devices):
        counts (Counts):
        cache (CacheInfo):
        indexing (None | ScanReport): The progress of indexing all the folders. It is null if there are none.
        can_write (bool): Whether the caller may change data.
        videos (int | Unset): The number of videos. Default: 0.
        repair (BackfillReport | None | Unset): The progress of encoding again any vectors of unknown precision.
        ocr (BackfillReport | None | Unset): The progress of reading the text in pictures, unless OCR is off.
        ocr_scripts (list[str] | Unset): The scripts that this server reads in pictures. It is empty without OCR.
        catching_up (BackfillReport | None | Unset): The progress of reading any older images' dates, places and hashes.
        duplicates (BackfillReport | None | Unset): The progress of comparing the pictures that look alike.
        upgrade (None | Unset | UpgradeReport): The progress of moving up to the model's current edition, if one is due.
        collection (str | Unset): The name of the collection. Default: 'default'.
        caller (CallerInfo | None | Unset): What the request's key may do.
        revision (int | Unset): It changes with every write to the collection. Default: 0.
        picture_token (None | str | Unset): Give this as `token` in place of the key, to get an image's file, thumbnail
            or preview. It lasts one to two days, and is null if the server needs no key.
    """

    version: str
    model: ModelInfo
    devices: Devices
    counts: Counts
    cache: CacheInfo
    indexing: None | ScanReport
    can_write: bool
    videos: int | Unset = 0
    repair: BackfillReport | None | Unset = UNSET
    ocr: BackfillReport | None | Unset = UNSET
    ocr_scripts: list[str] | Unset = UNSET
    catching_up: BackfillReport | None | Unset = UNSET
    duplicates: BackfillReport | None | Unset = UNSET
    upgrade: None | Unset | UpgradeReport = UNSET
    collection: str | Unset = "default"
    caller: CallerInfo | None | Unset = UNSET
    revision: int | Unset = 0
    picture_token: None | str | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        from ..models.backfill_report import BackfillReport  # noqa: PLC0415
        from ..models.caller_info import CallerInfo  # noqa: PLC0415
        from ..models.scan_report import ScanReport  # noqa: PLC0415
        from ..models.upgrade_report import UpgradeReport  # noqa: PLC0415

        version = self.version

        model = self.model.to_dict()

        devices = self.devices.to_dict()

        counts = self.counts.to_dict()

        cache = self.cache.to_dict()

        indexing: dict[str, Any] | None
        if isinstance(self.indexing, ScanReport):
            indexing = self.indexing.to_dict()
        else:
            indexing = self.indexing

        can_write = self.can_write

        videos = self.videos

        repair: dict[str, Any] | None | Unset
        if isinstance(self.repair, Unset):
            repair = UNSET
        elif isinstance(self.repair, BackfillReport):
            repair = self.repair.to_dict()
        else:
            repair = self.repair

        ocr: dict[str, Any] | None | Unset
        if isinstance(self.ocr, Unset):
            ocr = UNSET
        elif isinstance(self.ocr, BackfillReport):
            ocr = self.ocr.to_dict()
        else:
            ocr = self.ocr

        ocr_scripts: list[str] | Unset = UNSET
        if not isinstance(self.ocr_scripts, Unset):
            ocr_scripts = self.ocr_scripts

        catching_up: dict[str, Any] | None | Unset
        if isinstance(self.catching_up, Unset):
            catching_up = UNSET
        elif isinstance(self.catching_up, BackfillReport):
            catching_up = self.catching_up.to_dict()
        else:
            catching_up = self.catching_up

        duplicates: dict[str, Any] | None | Unset
        if isinstance(self.duplicates, Unset):
            duplicates = UNSET
        elif isinstance(self.duplicates, BackfillReport):
            duplicates = self.duplicates.to_dict()
        else:
            duplicates = self.duplicates

        upgrade: dict[str, Any] | None | Unset
        if isinstance(self.upgrade, Unset):
            upgrade = UNSET
        elif isinstance(self.upgrade, UpgradeReport):
            upgrade = self.upgrade.to_dict()
        else:
            upgrade = self.upgrade

        collection = self.collection

        caller: dict[str, Any] | None | Unset
        if isinstance(self.caller, Unset):
            caller = UNSET
        elif isinstance(self.caller, CallerInfo):
            caller = self.caller.to_dict()
        else:
            caller = self.caller

        revision = self.revision

        picture_token: None | str | Unset
        if isinstance(self.picture_token, Unset):
            picture_token = UNSET
        else:
            picture_token = self.picture_token

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "version": version,
                "model": model,
                "devices": devices,
                "counts": counts,
                "cache": cache,
                "indexing": indexing,
                "can_write": can_write,
            }
        )
        if videos is not UNSET:
            field_dict["videos"] = videos
        if repair is not UNSET:
            field_dict["repair"] = repair
        if ocr is not UNSET:
            field_dict["ocr"] = ocr
        if ocr_scripts is not UNSET:
            field_dict["ocr_scripts"] = ocr_scripts
        if catching_up is not UNSET:
            field_dict["catching_up"] = catching_up
        if duplicates is not UNSET:
            field_dict["duplicates"] = duplicates
        if upgrade is not UNSET:
            field_dict["upgrade"] = upgrade
        if collection is not UNSET:
            field_dict["collection"] = collection
        if caller is not UNSET:
            field_dict["caller"] = caller
        if revision is not UNSET:
            field_dict["revision"] = revision
        if picture_token is not UNSET:
            field_dict["picture_token"] = picture_token

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.backfill_report import BackfillReport  # noqa: PLC0415
        from ..models.cache_info import CacheInfo  # noqa: PLC0415
        from ..models.caller_info import CallerInfo  # noqa: PLC0415
        from ..models.counts import Counts  # noqa: PLC0415
        from ..models.devices import Devices  # noqa: PLC0415
        from ..models.model_info import ModelInfo  # noqa: PLC0415
        from ..models.scan_report import ScanReport  # noqa: PLC0415
        from ..models.upgrade_report import UpgradeReport  # noqa: PLC0415

        d = dict(src_dict)
        version = d.pop("version")

        model = ModelInfo.from_dict(d.pop("model"))

        devices = Devices.from_dict(d.pop("devices"))

        counts = Counts.from_dict(d.pop("counts"))

        cache = CacheInfo.from_dict(d.pop("cache"))

        def _parse_indexing(data: object) -> None | ScanReport:
            if data is None:
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                indexing_type_0 = ScanReport.from_dict(data)

                return indexing_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(None | ScanReport, data)

        indexing = _parse_indexing(d.pop("indexing"))

        can_write = d.pop("can_write")

        videos = d.pop("videos", UNSET)

        def _parse_repair(data: object) -> BackfillReport | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                repair_type_0 = BackfillReport.from_dict(data)

                return repair_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(BackfillReport | None | Unset, data)

        repair = _parse_repair(d.pop("repair", UNSET))

        def _parse_ocr(data: object) -> BackfillReport | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                ocr_type_0 = BackfillReport.from_dict(data)

                return ocr_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(BackfillReport | None | Unset, data)

        ocr = _parse_ocr(d.pop("ocr", UNSET))

        ocr_scripts = cast(list[str], d.pop("ocr_scripts", UNSET))

        def _parse_catching_up(data: object) -> BackfillReport | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                catching_up_type_0 = BackfillReport.from_dict(data)

                return catching_up_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(BackfillReport | None | Unset, data)

        catching_up = _parse_catching_up(d.pop("catching_up", UNSET))

        def _parse_duplicates(data: object) -> BackfillReport | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                duplicates_type_0 = BackfillReport.from_dict(data)

                return duplicates_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(BackfillReport | None | Unset, data)

        duplicates = _parse_duplicates(d.pop("duplicates", UNSET))

        def _parse_upgrade(data: object) -> None | Unset | UpgradeReport:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                upgrade_type_0 = UpgradeReport.from_dict(data)

                return upgrade_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(None | Unset | UpgradeReport, data)

        upgrade = _parse_upgrade(d.pop("upgrade", UNSET))

        collection = d.pop("collection", UNSET)

        def _parse_caller(data: object) -> CallerInfo | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                caller_type_0 = CallerInfo.from_dict(data)

                return caller_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(CallerInfo | None | Unset, data)

        caller = _parse_caller(d.pop("caller", UNSET))

        revision = d.pop("revision", UNSET)

        def _parse_picture_token(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        picture_token = _parse_picture_token(d.pop("picture_token", UNSET))

        info = cls(
            version=version,
            model=model,
            devices=devices,
            counts=counts,
            cache=cache,
            indexing=indexing,
            can_write=can_write,
            videos=videos,
            repair=repair,
            ocr=ocr,
            ocr_scripts=ocr_scripts,
            catching_up=catching_up,
            duplicates=duplicates,
            upgrade=upgrade,
            collection=collection,
            caller=caller,
            revision=revision,
            picture_token=picture_token,
        )

        info.additional_properties = d
        return info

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
