import sqlite3
import threading
import time

import pytest

from crosslens_errors import StorageError
from crosslens_index.catalogue.database import Database


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StorageError, match=r"needs 3\.35"):
        Database(tmp_path / "catalogue.sqlite")


def test_a_lock_holds_no_transaction_and_outlasts_the_timeouts(postgresql, opened):
    opened.callback((database := Database(postgresql.new_database())).close)
    with database.transaction(write=True) as connection:
        name = connection.exec_driver_sql("SELECT current_database()").scalar()
        for setting in ("idle_in_transaction_session_timeout", "idle_session_timeout"):
            connection.exec_driver_sql(f'ALTER DATABASE "{name}" SET {setting} = 1000')
    database.engine.dispose()
    order = []

    def second():
        with database.lock("job"):
            order.append("second")

    with database.lock("job"):
        with database.transaction(write=False) as connection:
            idle = connection.exec_driver_sql(
                "SELECT count(*) FROM pg_stat_activity "
                "WHERE datname = current_database() AND state = 'idle in transaction'"
            )
            assert idle.scalar() == 0
        (waiting := threading.Thread(target=second)).start()
        time.sleep(2)
        order.append("first")
    waiting.join()
    assert order == ["first", "second"]
