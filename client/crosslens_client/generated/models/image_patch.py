from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.image_patch_metadata_type_0 import ImagePatchMetadataType0


T = TypeVar("T", bound="ImagePatch")


@_attrs_define
class ImagePatch:
    """A JSON merge patch: null removes a key of the metadata.

    Attributes:
        metadata (ImagePatchMetadataType0 | None | Unset):
        captions (list[str] | None | Unset): Replaces the image's captions.
    """

    metadata: ImagePatchMetadataType0 | None | Unset = UNSET
    captions: list[str] | None | Unset = UNSET

    def to_dict(self) -> dict[str, Any]:
        from ..models.image_patch_metadata_type_0 import ImagePatchMetadataType0  # noqa: PLC0415

        metadata: dict[str, Any] | None | Unset
        if isinstance(self.metadata, Unset):
            metadata = UNSET
        elif isinstance(self.metadata, ImagePatchMetadataType0):
            metadata = self.metadata.to_dict()
        else:
            metadata = self.metadata

        captions: list[str] | None | Unset
        if isinstance(self.captions, Unset):
            captions = UNSET
        elif isinstance(self.captions, list):
            captions = self.captions

        else:
            captions = self.captions

        field_dict: dict[str, Any] = {}

        field_dict.update({})
        if metadata is not UNSET:
            field_dict["metadata"] = metadata
        if captions is not UNSET:
            field_dict["captions"] = captions

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.image_patch_metadata_type_0 import ImagePatchMetadataType0  # noqa: PLC0415

        d = dict(src_dict)

        def _parse_metadata(data: object) -> ImagePatchMetadataType0 | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                metadata_type_0 = ImagePatchMetadataType0.from_dict(data)

                return metadata_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(ImagePatchMetadataType0 | None | Unset, data)

        metadata = _parse_metadata(d.pop("metadata", UNSET))

        def _parse_captions(data: object) -> list[str] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                captions_type_0 = cast(list[str], data)

                return captions_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[str] | None | Unset, data)

        captions = _parse_captions(d.pop("captions", UNSET))

        image_patch = cls(
            metadata=metadata,
            captions=captions,
        )

        return image_patch
