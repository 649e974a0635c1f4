from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..types import UNSET, Unset

if TYPE_CHECKING:
    from ..models.alignment import Alignment
    from ..models.found_thing import FoundThing
    from ..models.part import Part
    from ..models.region_alignment import RegionAlignment
    from ..models.term_chance import TermChance


T = TypeVar("T", bound="Match")


@_attrs_define
class Match:
    """
    Attributes:
        text (str):
        score (float): The reranker's score.
        prefilter_score (float):
        relevance (float | None):
        truncated (bool):
        chances (list[TermChance] | None | Unset): In a search by several terms: what the relevance is made of.
        things (list[FoundThing] | None | Unset): The unwanted ones too.
        alignments (list[Alignment] | None | Unset):
        region_alignments (list[RegionAlignment] | None | Unset): Each region's best words, from SCAN or MMCA.
        interpretation (list[Part] | Unset): The text's things, relations, date and place. Empty if it was searched
            whole.
    """

    text: str
    score: float
    prefilter_score: float
    relevance: float | None
    truncated: bool
    chances: list[TermChance] | None | Unset = UNSET
    things: list[FoundThing] | None | Unset = UNSET
    alignments: list[Alignment] | None | Unset = UNSET
    region_alignments: list[RegionAlignment] | None | Unset = UNSET
    interpretation: list[Part] | Unset = UNSET
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        text = self.text

        score = self.score

        prefilter_score = self.prefilter_score

        relevance: float | None
        relevance = self.relevance

        truncated = self.truncated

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

        interpretation: list[dict[str, Any]] | Unset = UNSET
        if not isinstance(self.interpretation, Unset):
            interpretation = []
            for interpretation_item_data in self.interpretation:
                interpretation_item = interpretation_item_data.to_dict()
                interpretation.append(interpretation_item)

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "text": text,
                "score": score,
                "prefilter_score": prefilter_score,
                "relevance": relevance,
                "truncated": truncated,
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
        if interpretation is not UNSET:
            field_dict["interpretation"] = interpretation

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        from ..models.alignment import Alignment  # noqa: PLC0415
        from ..models.found_thing import FoundThing  # noqa: PLC0415
        from ..models.part import Part  # noqa: PLC0415
        from ..models.region_alignment import RegionAlignment  # noqa: PLC0415
        from ..models.term_chance import TermChance  # noqa: PLC0415

        d = dict(src_dict)
        text = d.pop("text")

        score = d.pop("score")

        prefilter_score = d.pop("prefilter_score")

        def _parse_relevance(data: object) -> float | None:
            if data is None:
                return data
            return cast(float | None, data)

        relevance = _parse_relevance(d.pop("relevance"))

        truncated = d.pop("truncated")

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

        _interpretation = d.pop("interpretation", UNSET)
        interpretation: list[Part] | Unset = UNSET
        if _interpretation is not UNSET:
            interpretation = []
            for interpretation_item_data in _interpretation:
                interpretation_item = Part.from_dict(interpretation_item_data)

                interpretation.append(interpretation_item)

        match = cls(
            text=text,
            score=score,
            prefilter_score=prefilter_score,
            relevance=relevance,
            truncated=truncated,
            chances=chances,
            things=things,
            alignments=alignments,
            region_alignments=region_alignments,
            interpretation=interpretation,
        )

        match.additional_properties = d
        return match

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
