"""Loads at a server's start what its first search would otherwise wait for."""

from contextlib import suppress

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.search.dictionaries import lemmas
from crosslens.search.queries import Request, TextQuery
from crosslens.search.schemas import SearchOptions
from crosslens.search.steps import search
from crosslens.settings import Settings
from crosslens_errors import CrosslensError

# A list of things and a sentence take different paths through the model and the indexes.
_QUERIES = "a red bus and no people", "a man tunes his zither under a tree"


def warm_up_search(collection: Collection, engine: Engine, settings: Settings) -> None:
    """Run real searches, which load the words for dates and places, and compile the statements."""
    lemmas("photos", "en")
    for query in _QUERIES:
        with suppress(CrosslensError):  # The user's own search reports that.
            search(Request(TextQuery(query), SearchOptions()), collection, engine, settings)
