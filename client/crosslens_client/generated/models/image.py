from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.about_fields import AboutFields
    from ..models.exif_fields import ExifFields
    from ..models.face import Face
    from ..models.file_fields import FileFields
    from ..models.place_fields import PlaceFields
    from ..models.text import Text


T = TypeVar("T", bound="Image")


@_attrs_define
class Image:
    """
    Attributes:
        id (str):
        name (str):
        sha256 (str):
        metadata (Any):
        captions (list[Text]):
        file (FileFields):
        exif (ExifFields):
        date (None | str | Unset): When it was taken, in local time.
        date_source (None | str | Unset): One of xmp_sidecar, takeout, exif_original, xmp, iptc, exif_digitized, video,
            exif_modified, name, file.
        place (None | PlaceFields | Unset):
        about (AboutFields | None | Unset): What its file and its sidecars say about the image.
        faces (list[Face] | Unset): Where the people of `about.people` are.
        companions (list[str] | Unset): The ids of its RAW, and of its Live Photo's video.
        etag (None | str | Unset): Send this as `If-Match`, to write only if the item hasn't changed since.
    """

    id: str
    name: str
    sha256: str
    metadata: dict[str, Any]
    captions: list[Text]
    file: FileFields
    exif: ExifFields
    date: None | str | Unset = UNSET
    date_source: None | str | Unset = UNSET
    place: None | PlaceFields | Unset = UNSET
    about: AboutFields | None | Unset = UNSET
    faces: list[Face] | Unset = UNSET
    companions: list[str] | Unset = UNSET
    etag: None | str | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        from ..models.about_fields import AboutFields  # noqa: PLC0415
        from ..models.place_fields import PlaceFields  # noqa: PLC0415

        id = self.id

        name = self.name

        sha256 = self.sha256

        metadata = self.metadata

        captions = []
        for captions_item_data in self.captions:
            captions_item = captions_item_data.to_dict()
            captions.append(captions_item)

        file = self.file.to_dict()

        exif = self.exif.to_dict()

        date: None | str | Unset
        if isinstance(self.date, Unset):
            date = UNSET
        else:
            date = self.date

        date_source: None | str | Unset
        if isinstance(self.date_source, Unset):
            date_source = UNSET
        else:
            date_source = self.date_source

        place: dict[str, Any] | None | Unset
        if isinstance(self.place, Unset):
            place = UNSET
        elif isinstance(self.place, PlaceFields):
            place = self.place.to_dict()
        else:
            place = self.place

        about: dict[str, Any] | None | Unset
        if isinstance(self.about, Unset):
            about = UNSET
        elif isinstance(self.about, AboutFields):
            about = self.about.to_dict()
        else:
            about = self.about

        faces: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.faces, Unset):
            faces = []
            for faces_item_data in self.faces:
                faces_item = faces_item_data.to_dict()
                faces.append(faces_item)

        companions: list[str] | Unset = UNSET
        if not isinstance(self.companions, Unset):
            companions = self.companions

        etag: None | str | Unset
        if isinstance(self.etag, Unset):
            etag = UNSET
        else:
            etag = self.etag

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "id": id,
                "name": name,
                "sha256": sha256,
                "metadata": metadata,
                "captions": captions,
                "file": file,
                "exif": exif,
            }
        )
        if date is not UNSET:
            field_dict["date"] = date
        if date_source is not UNSET:
            field_dict["date_source"] = date_source
        if place is not UNSET:
            field_dict["place"] = place
        if about is not UNSET:
            field_dict["about"] = about
        if faces is not UNSET:
            field_dict["faces"] = faces
        if companions is not UNSET:
            field_dict["companions"] = companions
        if etag is not UNSET:
            field_dict["etag"] = etag

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.about_fields import AboutFields  # noqa: PLC0415
        from ..models.exif_fields import ExifFields  # noqa: PLC0415
        from ..models.face import Face  # noqa: PLC0415
        from ..models.file_fields import FileFields  # noqa: PLC0415
        from ..models.place_fields import PlaceFields  # noqa: PLC0415
        from ..models.text import Text  # noqa: PLC0415

        d = dict(src_dict)
        id = d.pop("id")

        name = d.pop("name")

        sha256 = d.pop("sha256")

        metadata = d.pop("metadata")

        captions = []
        _captions = d.pop("captions")
        for captions_item_data in _captions:
            captions_item = Text.from_dict(captions_item_data)

            captions.append(captions_item)

        file = FileFields.from_dict(d.pop("file"))

        exif = ExifFields.from_dict(d.pop("exif"))

        def _parse_date(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        date = _parse_date(d.pop("date", UNSET))

        def _parse_date_source(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        date_source = _parse_date_source(d.pop("date_source", UNSET))

        def _parse_place(data: object) -> None | PlaceFields | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                place_type_0 = PlaceFields.from_dict(data)

                return place_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(None | PlaceFields | Unset, data)

        place = _parse_place(d.pop("place", UNSET))

        def _parse_about(data: object) -> AboutFields | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                about_type_0 = AboutFields.from_dict(data)

                return about_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(AboutFields | None | Unset, data)

        about = _parse_about(d.pop("about", UNSET))

        _faces = d.pop("faces", UNSET)
        faces: list[Face] | Unset = UNSET
        if _faces is not UNSET:
            faces = []
            for faces_item_data in _faces:
                faces_item = Face.from_dict(faces_item_data)

                faces.append(faces_item)

        companions = cast(list[str], d.pop("companions", UNSET))

        def _parse_etag(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        etag = _parse_etag(d.pop("etag", UNSET))

        image = cls(
            id=id,
            name=name,
            sha256=sha256,
            metadata=metadata,
            captions=captions,
            file=file,
            exif=exif,
            date=date,
            date_source=date_source,
            place=place,
            about=about,
            faces=faces,
            companions=companions,
            etag=etag,
        )

        image.additional_properties = d
        return image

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
