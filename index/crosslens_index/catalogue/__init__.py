"""The truth about a collection. Everything else can be rebuilt from it.

An item has locations and views, and a view has representations. `Reader` and `Writer` handle the
items. Each other table has a module of functions, which take one of the two.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from crosslens_errors import DamagedError
from crosslens_index.catalogue.database import Database
from crosslens_index.catalogue.keywords.full_text import check_index
from crosslens_index.catalogue.reader import Reader
from crosslens_index.catalogue.writer import Writer

__all__ = ["Catalogue", "Reader", "Writer"]


class Catalogue:
    def __init__(self, location: Path | str) -> None:
        """A path is SQLite's file, and a string is PostgreSQL's URL."""
        self._database = Database(location)

    def lock(self, name: str) -> AbstractContextManager[None]:
        return self._database.lock(name)

    def pause_writes(self) -> AbstractContextManager[None]:
        return self._database.pause_writes()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._database.transaction(write=False) as connection:
            yield Reader(connection)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self._database.transaction(write=True) as connection:
            yield Writer(connection)

    def is_keyword_index_sound(self) -> bool:
        try:
            with self._database.transaction(write=True) as connection:
                if Reader(connection).on_sqlite:
                    check_index(connection)
        except DamagedError:
            return False
        return True

    def close(self) -> None:
        self._database.close()
