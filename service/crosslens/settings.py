"""The settings. Each is also an environment variable: `CROSSLENS_` and its name in capitals."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from crosslens_models.text_files import check_encoding

MEGABYTE, DAY = 1024 * 1024, 24 * 3600
ANSWER_BYTES = 200 * MEGABYTE  # Building one answer may take this much memory.


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()]


def _base_path(value: str) -> str:
    path = f"/{value.strip('/')}".rstrip("/")
    if not re.fullmatch(r"(/\w[\w.~-]*)*", path, re.ASCII):
        raise ValueError("give a path of letters, digits and dashes, such as /photos")
    if re.match(r"/(v1|web|healthz|readyz|metrics|openapi\.json)(/|$)", path):
        raise ValueError("a route of Crosslens has that name")
    return path


def _ocr_scripts(names: list[str], info: ValidationInfo) -> list[str]:
    if names and info.data.get("ocr"):
        from crosslens_models.ocr_scripts import extra_scripts  # Slow to import.

        extra_scripts(names)
    return names


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="CROSSLENS_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Path("crosslens-data")
    collection: str | None = None
    max_open_collections: PositiveInt = 32
    collection_idle_seconds: NonNegativeFloat = 600
    model: str | None = None
    detector_weights: str | None = None
    device: str = "auto"
    precision: str = "auto"
    threads: PositiveInt | None = None  # `thread_count` reads it, before there are any settings.

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    base_path: Annotated[str, AfterValidator(_base_path)] = ""
    published_at: str | None = Field(None, pattern=r"^\S+:[\d-]+$")
    compose_service: str | None = None
    watch_seconds: NonNegativeFloat | None = None
    missing_days: NonNegativeFloat = 30
    repair: bool = True
    upgrade_model: bool = True
    upgrade_backup: bool = True
    upgrade_backup_dir: Path | None = None
    ocr: bool = True
    ocr_scripts: Annotated[CommaList, AfterValidator(_ocr_scripts)] = []
    encoding: Annotated[str, AfterValidator(check_encoding)] = "utf-8"
    decimal: Literal["point", "comma"] | None = None

    exact_limit: PositiveInt | None = None
    database_url: str | None = Field(None, repr=False, pattern=r"^postgres(ql)?://")
    files_url: str | None = None
    milvus_uri: str | None = Field(None, repr=False, pattern=r"^(https?|tcp)://")
    milvus_token: str | None = Field(None, repr=False)
    job_attempts: PositiveInt = 8
    job_stall_seconds: PositiveFloat = 20
    job_days: PositiveFloat = 30

    redis_url: str | None = Field(None, repr=False, pattern=r"^(redis|rediss|unix)://")
    cache_ttl_seconds: PositiveInt = 30 * DAY
    memory_cache_bytes: PositiveInt = 128 * MEGABYTE

    api_keys: CommaList = Field([], repr=False)
    read_keys: CommaList = Field([], repr=False)
    allow_no_key: bool = False
    allowed_hosts: CommaList = []
    cors_origins: CommaList = []

    max_upload_bytes: PositiveInt = 64 * MEGABYTE
    max_batch_bytes: PositiveInt = 1024 * MEGABYTE
    max_batch_lines: PositiveInt = 100_000
    max_decoded_bytes: PositiveInt = 350 * MEGABYTE
    max_pixels: PositiveInt = 250_000_000
    max_side: PositiveInt = 100_000
    max_video_frames: PositiveInt = 48
    max_text_length: PositiveInt = 10_000
    max_metadata_bytes: PositiveInt = 64 * 1024
    max_metadata_depth: PositiveInt = 8
    max_metadata_values: PositiveInt = 2_000
    max_results: PositiveInt = 10_000
    max_candidates: PositiveInt = 2_000
    max_match_texts: PositiveInt = 1_000
    max_waiting: PositiveInt = 32
    body_seconds: PositiveFloat = 30

    @property
    def needs_key(self) -> bool:
        return bool(self.api_keys or self.read_keys)
