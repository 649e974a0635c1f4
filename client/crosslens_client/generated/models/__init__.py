"""Contains all the data models used in inputs/outputs"""

from .about_fields import AboutFields
from .alignment import Alignment
from .attended_region import AttendedRegion
from .attended_word import AttendedWord
from .backfill_report import BackfillReport
from .batch_results import BatchResults
from .bin_item import BinItem
from .bin_item_type import BinItemType
from .bin_page import BinPage
from .bucket import Bucket
from .cache_info import CacheInfo
from .caller_info import CallerInfo
from .caller_info_role import CallerInfoRole
from .collection_info import CollectionInfo
from .collection_page import CollectionPage
from .collection_summary import CollectionSummary
from .copy import Copy
from .counts import Counts
from .devices import Devices
from .duplicate_group import DuplicateGroup
from .duplicate_page import DuplicatePage
from .embedding import Embedding
from .embeddings import Embeddings
from .emptied import Emptied
from .exif_fields import ExifFields
from .face import Face
from .failure import Failure
from .failure_page import FailurePage
from .field_info import FieldInfo
from .field_page import FieldPage
from .file_fields import FileFields
from .found_thing import FoundThing
from .health import Health
from .hit import Hit
from .hit_about_type_0 import HitAboutType0
from .hit_exif_type_0 import HitExifType0
from .hit_file_type_0 import HitFileType0
from .hit_place_type_0 import HitPlaceType0
from .image import Image
from .image_page import ImagePage
from .info import Info
from .issued_key import IssuedKey
from .issued_key_role import IssuedKeyRole
from .job import Job
from .job_state import JobState
from .kept import Kept
from .kept_old_metadata import KeptOldMetadata
from .key_info import KeyInfo
from .key_info_role import KeyInfoRole
from .key_list import KeyList
from .keyword_match import KeywordMatch
from .line_result import LineResult
from .match import Match
from .match_results import MatchResults
from .model_info import ModelInfo
from .model_info_fingerprints import ModelInfoFingerprints
from .outcome import Outcome
from .part import Part
from .place_fields import PlaceFields
from .problem import Problem
from .region import Region
from .region_alignment import RegionAlignment
from .region_list import RegionList
from .rerank_result import RerankResult
from .rerank_result_document_type_0 import RerankResultDocumentType0
from .rerank_results import RerankResults
from .restored import Restored
from .scan_report import ScanReport
from .scan_report_skipped import ScanReportSkipped
from .scan_report_state import ScanReportState
from .search_results import SearchResults
from .search_results_facets_type_0 import SearchResultsFacetsType0
from .search_results_timings_ms import SearchResultsTimingsMs
from .source_info import SourceInfo
from .source_list import SourceList
from .suggestion import Suggestion
from .suggestions import Suggestions
from .term_chance import TermChance
from .text import Text
from .text_page import TextPage
from .upgrade_report import UpgradeReport

__all__ = (
    "AboutFields",
    "Alignment",
    "AttendedRegion",
    "AttendedWord",
    "BackfillReport",
    "BatchResults",
    "BinItem",
    "BinItemType",
    "BinPage",
    "Bucket",
    "CacheInfo",
    "CallerInfo",
    "CallerInfoRole",
    "CollectionInfo",
    "CollectionPage",
    "CollectionSummary",
    "Copy",
    "Counts",
    "Devices",
    "DuplicateGroup",
    "DuplicatePage",
    "Embedding",
    "Embeddings",
    "Emptied",
    "ExifFields",
    "Face",
    "Failure",
    "FailurePage",
    "FieldInfo",
    "FieldPage",
    "FileFields",
    "FoundThing",
    "Health",
    "Hit",
    "HitAboutType0",
    "HitExifType0",
    "HitFileType0",
    "HitPlaceType0",
    "Image",
    "ImagePage",
    "Info",
    "IssuedKey",
    "IssuedKeyRole",
    "Job",
    "JobState",
    "Kept",
    "KeptOldMetadata",
    "KeyInfo",
    "KeyInfoRole",
    "KeyList",
    "KeywordMatch",
    "LineResult",
    "Match",
    "MatchResults",
    "ModelInfo",
    "ModelInfoFingerprints",
    "Outcome",
    "Part",
    "PlaceFields",
    "Problem",
    "Region",
    "RegionAlignment",
    "RegionList",
    "RerankResult",
    "RerankResultDocumentType0",
    "RerankResults",
    "Restored",
    "ScanReport",
    "ScanReportSkipped",
    "ScanReportState",
    "SearchResults",
    "SearchResultsFacetsType0",
    "SearchResultsTimingsMs",
    "SourceInfo",
    "SourceList",
    "Suggestion",
    "Suggestions",
    "TermChance",
    "Text",
    "TextPage",
    "UpgradeReport",
)
