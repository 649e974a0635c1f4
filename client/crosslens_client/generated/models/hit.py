from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.alignment import Alignment
    from ..models.found_thing import FoundThing
    from ..models.hit_about_type_0 import HitAboutType0
    from ..models.hit_exif_type_0 import HitExifType0
    from ..models.hit_file_type_0 import HitFileType0
    from ..models.hit_place_type_0 import HitPlaceType0
    from ..models.keyword_match import KeywordMatch
    from ..models.region_alignment import RegionAlignment
    from ..models.term_chance import TermChance


T = TypeVar("T", bound="Hit")


@_attrs_define
class Hit:
    """
    Attributes:
        id (str):
        score (float): The reranker's score, or else the cosine, moved as far as things and labels move the relevance.
            Without `sort` and `boost`, it never rises down the list.
        prefilter_score (float): The cosine of the global vectors.
        reranked (bool):
        relevance (float | None): From 0 to 1. Null where it isn't calibrated.
        metadata (Any):
        chances (list[TermChance] | None | Unset): In a search by several terms: what the relevance is made of.
        things (list[FoundThing] | None | Unset): The unwanted ones too.
        alignments (list[Alignment] | None | Unset):
        region_alignments (list[RegionAlignment] | None | Unset): Each region's best words, from SCAN or MMCA.
        reranker_score (float | None | Unset): As a match gives it, if reranked.
        thumbnail (None | str | Unset): The address, from the server's root, of a small JPEG of the image, of a video's
            moment, or of a caption's image. It needs no key.
        name (None | str | Unset): Of an image: its file name, or its path in its folder.
        box (list[float] | None | Unset): In a search by box, the best region: `[x1, y1, x2, y2]`, from 0 to 1 on the
            upright image.
        text (None | str | Unset):
        image_id (None | str | Unset):
        date (None | str | Unset): Of the image, or of a caption's.
        source (None | str | Unset): The name of that image's indexed folder.
        path (None | str | Unset): Within that folder.
        width (int | None | Unset): Of that image, upright.
        height (int | None | Unset):
        at (float | None | Unset): Of a video: its best moment, in seconds.
        duration (float | None | Unset): Of a video, in seconds.
        tile (list[float] | None | Unset): Of a very long picture: the part that matched best. `[x1, y1, x2, y2]`, from
            0 to 1 on the upright image.
        companions (list[str] | Unset): The ids of its RAW, and of its Live Photo's video.
        matches (list[KeywordMatch] | Unset): Where its labels have the query's words.
        captions (list[str] | None | Unset): Only if `fields` names it.
        file (HitFileType0 | None | Unset): Only if `fields` names it.
        exif (HitExifType0 | None | Unset): Only if `fields` names it.
        place (HitPlaceType0 | None | Unset): Only if `fields` names it.
        about (HitAboutType0 | None | Unset): Only if `fields` names it.
    """

    id: str
    score: float
    prefilter_score: float
    reranked: bool
    relevance: float | None
    metadata: dict[str, Any]
    chances: list[TermChance] | None | Unset = UNSET
    things: list[FoundThing] | None | Unset = UNSET
    alignments: list[Alignment] | None | Unset = UNSET
    region_alignments: list[RegionAlignment] | None | Unset = UNSET
    reranker_score: float | None | Unset = UNSET
    thumbnail: None | str | Unset = UNSET
    name: None | str | Unset = UNSET
    box: list[float] | None | Unset = UNSET
    text: None | str | Unset = UNSET
    image_id: None | str | Unset = UNSET
    date: None | str | Unset = UNSET
    source: None | str | Unset = UNSET
    path: None | str | Unset = UNSET
    width: int | None | Unset = UNSET
    height: int | None | Unset = UNSET
    at: float | None | Unset = UNSET
    duration: float | None | Unset = UNSET
    tile: list[float] | None | Unset = UNSET
    companions: list[str] | Unset = UNSET
    matches: list[KeywordMatch] | Unset = UNSET
    captions: list[str] | None | Unset = UNSET
    file: HitFileType0 | None | Unset = UNSET
    exif: HitExifType0 | None | Unset = UNSET
    place: HitPlaceType0 | None | Unset = UNSET
    about: HitAboutType0 | None | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        from ..models.hit_about_type_0 import HitAboutType0  # noqa: PLC0415
        from ..models.hit_exif_type_0 import HitExifType0  # noqa: PLC0415
        from ..models.hit_file_type_0 import HitFileType0  # noqa: PLC0415
        from ..models.hit_place_type_0 import HitPlaceType0  # noqa: PLC0415

        id = self.id

        score = self.score

        prefilter_score = self.prefilter_score

        reranked = self.reranked

        relevance: float | None
        relevance = self.relevance

        metadata = self.metadata

        chances: list[dict[str, Any]] | None | Unset
        if isinstance(self.chances, Unset):
            chances = UNSET
        elif isinstance(self.chances, list):
            chances = []
            for chances_type_0_item_data in self.chances:
                chances_type_0_item = chances_type_0_item_data.to_dict()
                chances.append(chances_type_0_item)

        else:
            chances = self.chances

        things: list[dict[str, Any]] | None | Unset
        if isinstance(self.things, Unset):
            things = UNSET
        elif isinstance(self.things, list):
            things = []
            for things_type_0_item_data in self.things:
                things_type_0_item = things_type_0_item_data.to_dict()
                things.append(things_type_0_item)

        else:
            things = self.things

        alignments: list[dict[str, Any]] | None | Unset
        if isinstance(self.alignments, Unset):
            alignments = UNSET
        elif isinstance(self.alignments, list):
            alignments = []
            for alignments_type_0_item_data in self.alignments:
                alignments_type_0_item = alignments_type_0_item_data.to_dict()
                alignments.append(alignments_type_0_item)

        else:
            alignments = self.alignments

        region_alignments: list[dict[str, Any]] | None | Unset
        if isinstance(self.region_alignments, Unset):
            region_alignments = UNSET
        elif isinstance(self.region_alignments, list):
            region_alignments = []
            for region_alignments_type_0_item_data in self.region_alignments:
                region_alignments_type_0_item = region_alignments_type_0_item_data.to_dict()
                region_alignments.append(region_alignments_type_0_item)

        else:
            region_alignments = self.region_alignments

        reranker_score: float | None | Unset
        if isinstance(self.reranker_score, Unset):
            reranker_score = UNSET
        else:
            reranker_score = self.reranker_score

        thumbnail: None | str | Unset
        if isinstance(self.thumbnail, Unset):
            thumbnail = UNSET
        else:
            thumbnail = self.thumbnail

        name: None | str | Unset
        if isinstance(self.name, Unset):
            name = UNSET
        else:
            name = self.name

        box: list[float] | None | Unset
        if isinstance(self.box, Unset):
            box = UNSET
        elif isinstance(self.box, list):
            box = self.box

        else:
            box = self.box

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

        date: None | str | Unset
        if isinstance(self.date, Unset):
            date = UNSET
        else:
            date = self.date

        source: None | str | Unset
        if isinstance(self.source, Unset):
            source = UNSET
        else:
            source = self.source

        path: None | str | Unset
        if isinstance(self.path, Unset):
            path = UNSET
        else:
            path = self.path

        width: int | None | Unset
        if isinstance(self.width, Unset):
            width = UNSET
        else:
            width = self.width

        height: int | None | Unset
        if isinstance(self.height, Unset):
            height = UNSET
        else:
            height = self.height

        at: float | None | Unset
        if isinstance(self.at, Unset):
            at = UNSET
        else:
            at = self.at

        duration: float | None | Unset
        if isinstance(self.duration, Unset):
            duration = UNSET
        else:
            duration = self.duration

        tile: list[float] | None | Unset
        if isinstance(self.tile, Unset):
            tile = UNSET
        elif isinstance(self.tile, list):
            tile = self.tile

        else:
            tile = self.tile

        companions: list[str] | Unset = UNSET
        if not isinstance(self.companions, Unset):
            companions = self.companions

        matches: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.matches, Unset):
            matches = []
            for matches_item_data in self.matches:
                matches_item = matches_item_data.to_dict()
                matches.append(matches_item)

        captions: list[str] | None | Unset
        if isinstance(self.captions, Unset):
            captions = UNSET
        elif isinstance(self.captions, list):
            captions = self.captions

        else:
            captions = self.captions

        file: dict[str, Any] | None | Unset
        if isinstance(self.file, Unset):
            file = UNSET
        elif isinstance(self.file, HitFileType0):
            file = self.file.to_dict()
        else:
            file = self.file

        exif: dict[str, Any] | None | Unset
        if isinstance(self.exif, Unset):
            exif = UNSET
        elif isinstance(self.exif, HitExifType0):
            exif = self.exif.to_dict()
        else:
            exif = self.exif

        place: dict[str, Any] | None | Unset
        if isinstance(self.place, Unset):
            place = UNSET
        elif isinstance(self.place, HitPlaceType0):
            place = self.place.to_dict()
        else:
            place = self.place

        about: dict[str, Any] | None | Unset
        if isinstance(self.about, Unset):
            about = UNSET
        elif isinstance(self.about, HitAboutType0):
            about = self.about.to_dict()
        else:
            about = self.about

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "id": id,
                "score": score,
                "prefilter_score": prefilter_score,
                "reranked": reranked,
                "relevance": relevance,
                "metadata": metadata,
            }
        )
        if chances is not UNSET:
            field_dict["chances"] = chances
        if things is not UNSET:
            field_dict["things"] = things
        if alignments is not UNSET:
            field_dict["alignments"] = alignments
        if region_alignments is not UNSET:
            field_dict["region_alignments"] = region_alignments
        if reranker_score is not UNSET:
            field_dict["reranker_score"] = reranker_score
        if thumbnail is not UNSET:
            field_dict["thumbnail"] = thumbnail
        if name is not UNSET:
            field_dict["name"] = name
        if box is not UNSET:
            field_dict["box"] = box
        if text is not UNSET:
            field_dict["text"] = text
        if image_id is not UNSET:
            field_dict["image_id"] = image_id
        if date is not UNSET:
            field_dict["date"] = date
        if source is not UNSET:
            field_dict["source"] = source
        if path is not UNSET:
            field_dict["path"] = path
        if width is not UNSET:
            field_dict["width"] = width
        if height is not UNSET:
            field_dict["height"] = height
        if at is not UNSET:
            field_dict["at"] = at
        if duration is not UNSET:
            field_dict["duration"] = duration
        if tile is not UNSET:
            field_dict["tile"] = tile
        if companions is not UNSET:
            field_dict["companions"] = companions
        if matches is not UNSET:
            field_dict["matches"] = matches
        if captions is not UNSET:
            field_dict["captions"] = captions
        if file is not UNSET:
            field_dict["file"] = file
        if exif is not UNSET:
            field_dict["exif"] = exif
        if place is not UNSET:
            field_dict["place"] = place
        if about is not UNSET:
            field_dict["about"] = about

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.alignment import Alignment  # noqa: PLC0415
        from ..models.found_thing import FoundThing  # noqa: PLC0415
        from ..models.hit_about_type_0 import HitAboutType0  # noqa: PLC0415
        from ..models.hit_exif_type_0 import HitExifType0  # noqa: PLC0415
        from ..models.hit_file_type_0 import HitFileType0  # noqa: PLC0415
        from ..models.hit_place_type_0 import HitPlaceType0  # noqa: PLC0415
        from ..models.keyword_match import KeywordMatch  # noqa: PLC0415
        from ..models.region_alignment import RegionAlignment  # noqa: PLC0415
        from ..models.term_chance import TermChance  # noqa: PLC0415

        d = dict(src_dict)
        id = d.pop("id")

        score = d.pop("score")

        prefilter_score = d.pop("prefilter_score")

        reranked = d.pop("reranked")

        def _parse_relevance(data: object) -> float | None:
            if data is None:
                return data
            return cast(float | None, data)

        relevance = _parse_relevance(d.pop("relevance"))

        metadata = d.pop("metadata")

        def _parse_chances(data: object) -> list[TermChance] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                chances_type_0 = []
                _chances_type_0 = data
                for chances_type_0_item_data in _chances_type_0:
                    chances_type_0_item = TermChance.from_dict(chances_type_0_item_data)

                    chances_type_0.append(chances_type_0_item)

                return chances_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[TermChance] | None | Unset, data)

        chances = _parse_chances(d.pop("chances", UNSET))

        def _parse_things(data: object) -> list[FoundThing] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                things_type_0 = []
                _things_type_0 = data
                for things_type_0_item_data in _things_type_0:
                    things_type_0_item = FoundThing.from_dict(things_type_0_item_data)

                    things_type_0.append(things_type_0_item)

                return things_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[FoundThing] | None | Unset, data)

        things = _parse_things(d.pop("things", UNSET))

        def _parse_alignments(data: object) -> list[Alignment] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                alignments_type_0 = []
                _alignments_type_0 = data
                for alignments_type_0_item_data in _alignments_type_0:
                    alignments_type_0_item = Alignment.from_dict(alignments_type_0_item_data)

                    alignments_type_0.append(alignments_type_0_item)

                return alignments_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[Alignment] | None | Unset, data)

        alignments = _parse_alignments(d.pop("alignments", UNSET))

        def _parse_region_alignments(data: object) -> list[RegionAlignment] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                region_alignments_type_0 = []
                _region_alignments_type_0 = data
                for region_alignments_type_0_item_data in _region_alignments_type_0:
                    region_alignments_type_0_item = RegionAlignment.from_dict(
                        region_alignments_type_0_item_data
                    )

                    region_alignments_type_0.append(region_alignments_type_0_item)

                return region_alignments_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[RegionAlignment] | None | Unset, data)

        region_alignments = _parse_region_alignments(d.pop("region_alignments", UNSET))

        def _parse_reranker_score(data: object) -> float | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(float | None | Unset, data)

        reranker_score = _parse_reranker_score(d.pop("reranker_score", UNSET))

        def _parse_thumbnail(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        thumbnail = _parse_thumbnail(d.pop("thumbnail", UNSET))

        def _parse_name(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        name = _parse_name(d.pop("name", UNSET))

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

        def _parse_date(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        date = _parse_date(d.pop("date", UNSET))

        def _parse_source(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        source = _parse_source(d.pop("source", UNSET))

        def _parse_path(data: object) -> None | str | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(None | str | Unset, data)

        path = _parse_path(d.pop("path", UNSET))

        def _parse_width(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        width = _parse_width(d.pop("width", UNSET))

        def _parse_height(data: object) -> int | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(int | None | Unset, data)

        height = _parse_height(d.pop("height", UNSET))

        def _parse_at(data: object) -> float | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(float | None | Unset, data)

        at = _parse_at(d.pop("at", UNSET))

        def _parse_duration(data: object) -> float | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            return cast(float | None | Unset, data)

        duration = _parse_duration(d.pop("duration", UNSET))

        def _parse_tile(data: object) -> list[float] | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                tile_type_0 = cast(list[float], data)

                return tile_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[float] | None | Unset, data)

        tile = _parse_tile(d.pop("tile", UNSET))

        companions = cast(list[str], d.pop("companions", UNSET))

        _matches = d.pop("matches", UNSET)
        matches: list[KeywordMatch] | Unset = UNSET
        if _matches is not UNSET:
            matches = []
            for matches_item_data in _matches:
                matches_item = KeywordMatch.from_dict(matches_item_data)

                matches.append(matches_item)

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

        def _parse_file(data: object) -> HitFileType0 | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                file_type_0 = HitFileType0.from_dict(data)

                return file_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(HitFileType0 | None | Unset, data)

        file = _parse_file(d.pop("file", UNSET))

        def _parse_exif(data: object) -> HitExifType0 | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                exif_type_0 = HitExifType0.from_dict(data)

                return exif_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(HitExifType0 | None | Unset, data)

        exif = _parse_exif(d.pop("exif", UNSET))

        def _parse_place(data: object) -> HitPlaceType0 | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                place_type_0 = HitPlaceType0.from_dict(data)

                return place_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(HitPlaceType0 | None | Unset, data)

        place = _parse_place(d.pop("place", UNSET))

        def _parse_about(data: object) -> HitAboutType0 | None | Unset:
            if data is None:
                return data
            if isinstance(data, Unset):
                return data
            try:
                if not isinstance(data, dict):
                    raise TypeError()
                about_type_0 = HitAboutType0.from_dict(data)

                return about_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(HitAboutType0 | None | Unset, data)

        about = _parse_about(d.pop("about", UNSET))

        hit = cls(
            id=id,
            score=score,
            prefilter_score=prefilter_score,
            reranked=reranked,
            relevance=relevance,
            metadata=metadata,
            chances=chances,
            things=things,
            alignments=alignments,
            region_alignments=region_alignments,
            reranker_score=reranker_score,
            thumbnail=thumbnail,
            name=name,
            box=box,
            text=text,
            image_id=image_id,
            date=date,
            source=source,
            path=path,
            width=width,
            height=height,
            at=at,
            duration=duration,
            tile=tile,
            companions=companions,
            matches=matches,
            captions=captions,
            file=file,
            exif=exif,
            place=place,
            about=about,
        )

        hit.additional_properties = d
        return hit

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
