"""Separate items from their locations, their views and their representations.

The vectors are most of a catalogue, and none is moved. Each image's view takes the image's key, so
snapshots and Milvus collections stay valid.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ITEM = "pk, id, sha256, metadata, version"
_LOCATION = "source_pk, path, stamp, captions_hash"


def upgrade() -> None:
    connection = op.get_bind()
    on_sqlite = connection.dialect.name == "sqlite"
    op.drop_index("ix_images_path", "images")
    if on_sqlite:
        _copy_items_to_new_tables()
    _fill_locations("old_images" if on_sqlite else "images")
    _fill_views()
    # The views' keys continue after the last key that an image ever had, deleted or not.
    if on_sqlite:
        op.execute("DELETE FROM sqlite_sequence WHERE name IN ('images', 'texts', 'views')")
        for new, old in (("images", "images"), ("texts", "texts"), ("views", "images")):
            op.execute(
                f"INSERT INTO sqlite_sequence SELECT '{new}', seq FROM sqlite_sequence "
                f"WHERE name = 'old_{old}'"
            )
        op.drop_table("old_texts")
        op.drop_table("old_images")
    else:
        op.execute(
            "SELECT setval(pg_get_serial_sequence('views', 'pk'), max(item_pk)) FROM ("
            "SELECT item_pk FROM changes WHERE kind = 'images' UNION ALL SELECT pk FROM images"
            ") AS taken"
        )
        for column in ("uploaded", *_LOCATION.split(", ")):
            op.drop_column("images", column)
    op.alter_column("changes", "item_pk", new_column_name="view_pk")

    op.rename_table("encodings", "representations")
    for name, default in (("name", "encoding"), ("precision", "unknown")):
        added = sa.Column(name, sa.Text(), nullable=False, server_default=default)
        op.add_column("representations", added)
    unknown = sa.text("precision = 'unknown'")
    op.create_index(
        "ix_representations_unknown",
        "representations",
        ["fingerprint", "sha256"],
        sqlite_where=unknown,
        postgresql_where=unknown,
    )


def _create_items(name: str, *extra_columns: sa.Column[Any]) -> None:
    op.create_table(
        name,
        sa.Column("pk", Key, primary_key=True),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        *extra_columns,
        sqlite_autoincrement=True,
    )
    columns = ", ".join([_ITEM, *(column.name for column in extra_columns)])
    op.execute(f"INSERT INTO {name} ({columns}) SELECT {columns} FROM old_{name}")
    op.drop_index(f"ix_{name}_sha256", f"old_{name}")
    op.create_index(f"ix_{name}_sha256", name, ["sha256"])


def _copy_items_to_new_tables() -> None:
    """SQLite can't drop a foreign key's column, nor a table that captions still point at."""
    for name in ("images", "texts"):
        op.rename_table(name, f"old_{name}")
    _create_items(
        "images",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("file", sa.JSON(), nullable=False),
        sa.Column("exif", sa.JSON(), nullable=False),
    )
    _create_items(
        "texts",
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("image_pk", Key, sa.ForeignKey("images.pk")),
        sa.Column("from_file", sa.Boolean(), nullable=False),
    )
    op.drop_index("ix_texts_image_pk", "old_texts")
    op.create_index("ix_texts_image_pk", "texts", ["image_pk"])


def _fill_locations(old: str) -> None:
    op.create_table(
        "locations",
        sa.Column("pk", Key, primary_key=True),
        sa.Column("image_pk", Key, sa.ForeignKey("images.pk"), nullable=False),
        sa.Column("source_pk", Key, sa.ForeignKey("sources.pk")),
        sa.Column("path", sa.LargeBinary()),
        sa.Column("stamp", sa.Text()),
        sa.Column("captions_hash", sa.Text()),
        sqlite_autoincrement=True,
    )
    op.execute(
        f"INSERT INTO locations (image_pk, {_LOCATION}) "
        f"SELECT pk, {_LOCATION} FROM {old} WHERE source_pk IS NOT NULL ORDER BY pk"
    )
    op.execute(f"INSERT INTO locations (image_pk) SELECT pk FROM {old} WHERE uploaded")
    op.create_index("ix_locations_image_pk", "locations", ["image_pk"])
    op.create_index("ix_locations_path", "locations", ["source_pk", "path"], unique=True)


def _fill_views() -> None:
    op.create_table(
        "views",
        sa.Column("pk", Key, primary_key=True),
        sa.Column("image_pk", Key, sa.ForeignKey("images.pk"), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("box", sa.JSON()),
        sa.Column("at", sa.Double()),
        sqlite_autoincrement=True,
    )
    op.execute("INSERT INTO views (pk, image_pk, sha256) SELECT pk, pk, sha256 FROM images")
    op.create_index("ix_views_image_pk", "views", ["image_pk"])
    op.create_index("ix_views_sha256", "views", ["sha256"])
