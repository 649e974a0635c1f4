"""A client for Crosslens. `__all__` lists its public names."""

from crosslens_client._calls import Hits, SearchOptions
from crosslens_client._clients import AsyncClient, Client
from crosslens_client._errors import (
    ApiError,
    BusyError,
    CrosslensError,
    NotFoundError,
    PreconditionError,
    TransportError,
)
from crosslens_client.generated.models import (
    BatchResults,
    Embeddings,
    Hit,
    Image,
    ImagePage,
    Info,
    Job,
    Match,
    Outcome,
    Region,
    SourceInfo,
    Text,
    TextPage,
)

__all__ = [
    "ApiError",
    "AsyncClient",
    "BatchResults",
    "BusyError",
    "Client",
    "CrosslensError",
    "Embeddings",
    "Hit",
    "Hits",
    "Image",
    "ImagePage",
    "Info",
    "Job",
    "Match",
    "NotFoundError",
    "Outcome",
    "PreconditionError",
    "Region",
    "SearchOptions",
    "SourceInfo",
    "Text",
    "TextPage",
    "TransportError",
]
