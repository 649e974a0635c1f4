"""The catalogue is the source of truth for a collection. Every index can be rebuilt from it.

An item has locations and views, and a view has representations. The package has three layers:

1. `Reader` and `WriteTransaction` run SQL in one transaction.
2. Each table has a module of functions, which take one of those two.
3. `Writer` is a `WriteTransaction` that stores and deletes whole items through those modules.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from crosslens_errors import DamagedError
from crosslens_index.catalogue.database import Database
from crosslens_index.catalogue.keywords.full_text import check_index
from crosslens_index.catalogue.transactions import Reader
from crosslens_index.catalogue.writer import Writer

__all__ = ["Catalogue", "Reader", "Writer"]


class Catalogue(Database):
    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.transaction(write=False) as connection:
            yield Reader(connection)

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self.transaction(write=True) as connection:
            yield Writer(connection)

    @contextmanager
    def write_registry(self) -> Iterator[Reader]:
        """Write the server's own tables. This takes no sequence number, as no item changes."""
        with self.transaction(write=True) as connection:
            if not (writer := Reader(connection)).on_sqlite:
                connection.exec_driver_sql("LOCK TABLE collections IN EXCLUSIVE MODE")
            yield writer

    def is_keyword_index_sound(self) -> bool:
        try:
            with self.transaction(write=True) as connection:
                if Reader(connection).on_sqlite:
                    check_index(connection)
        except DamagedError:
            return False
        return True
