"""The catalogue's tables. A change here needs a migration in `migrations/versions`."""

from typing import Any, Literal

import sqlalchemy as sa

VERSION = "0010"  # This is the revision of the last migration.

Kind = Literal["images", "texts"]
KINDS: tuple[Kind, Kind] = ("images", "texts")

tables = sa.MetaData()
# SQLite auto-increments only a column whose type is exactly INTEGER.
Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# PostgreSQL compares this type by code point, as SQLite does, and not by the server's locale.
Ordered = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _item_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("pk", Key, primary_key=True),  # A key is never reused.
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("sha256", sa.Text, nullable=False, index=True),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),  # The last write's sequence number.
    ]


# This table has one row. Every write locks it first, so sequence numbers commit in order.
state = sa.Table(
    "state",
    tables,
    sa.Column("collection", sa.Text, primary_key=True),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Column("bundle", sa.Text),
    sa.Column("images_fingerprint", sa.Text),
    sa.Column("texts_fingerprint", sa.Text),
)

sources = sa.Table(
    "sources",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("root", sa.LargeBinary, nullable=False),  # File names needn't be valid text.
    sa.Column("caption_file", sa.LargeBinary),  # It is set if the user named one.
    sa.Column("scanned", sa.Double),  # The last complete scan began at this time.
    sa.Column("not_seen", sa.Integer),  # So many photos were offline in that scan.
    sa.Column("excludes", sa.JSON(none_as_null=True)),  # These use gitignore's syntax.
    # The last scan found disks mounted at these folders. Each has its device and its inode.
    sa.Column("mounts", sa.JSON(none_as_null=True)),
    sqlite_autoincrement=True,
)

images = sa.Table(
    "images",
    tables,
    *_item_columns(),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("file", sa.JSON, nullable=False),
    sa.Column("exif", sa.JSON, nullable=False),
    # This holds the date, place and description, with their evidence, once the file has been read.
    sa.Column("facts", sa.JSON(none_as_null=True)),
    sqlite_autoincrement=True,
)

texts = sa.Table(
    "texts",
    tables,
    *_item_columns(),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("image_pk", Key, sa.ForeignKey("images.pk"), index=True),
    sa.Column("from_file", sa.Boolean, nullable=False),
    sqlite_autoincrement=True,
)

# An image's file is in an indexed folder or, with no source, among the uploads.
locations = sa.Table(
    "locations",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("image_pk", Key, sa.ForeignKey("images.pk"), nullable=False, index=True),
    sa.Column("source_pk", Key, sa.ForeignKey("sources.pk")),
    sa.Column("path", sa.LargeBinary),
    sa.Column("stamp", sa.Text),  # The size and time tell a scan that the file is unchanged.
    sa.Column("captions_hash", sa.Text),  # It covers what a caption file last gave the image.
    sa.Column("sidecars", sa.Text),  # It identifies the sidecars that were last read.
    sa.Index("ix_locations_path", "source_pk", "path", unique=True),
    sqlite_autoincrement=True,
)

# A view is what the model encodes: a whole image, a tile or a video frame.
views = sa.Table(
    "views",
    tables,
    sa.Column("pk", Key, primary_key=True),  # Prefilters use this key. It is never reused.
    sa.Column("image_pk", Key, sa.ForeignKey("images.pk"), nullable=False, index=True),
    sa.Column("sha256", sa.Text, nullable=False, index=True),
    sa.Column("box", sa.JSON(none_as_null=True)),
    sa.Column("at", sa.Double),
    sqlite_autoincrement=True,
)

ITEMS: dict[Kind, sa.Table] = {"images": images, "texts": texts}
# A text is its own only view, so both tables have the `pk` and the `sha256` of a view.
VIEWS: dict[Kind, sa.Table] = {"images": views, "texts": texts}
ITEMS_WITH_VIEWS: dict[Kind, sa.FromClause] = {"images": images.join(views), "texts": texts}

# A folder's file that was deleted through the API has a tombstone, so that no scan adds it again.
tombstones = sa.Table(
    "tombstones",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("source_pk", Key, sa.ForeignKey("sources.pk")),  # NULL once it is removed.
    sa.Column("path", sa.LargeBinary, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("since", sa.Double),  # This is when the file left that path, if it has.
    sa.Index("ix_tombstones_path", "source_pk", "path"),
    sqlite_autoincrement=True,
)

# A photo whose file has left its folder is only in this table, so no search or filter finds it.
missing = sa.Table(
    "missing",
    tables,
    sa.Column("pk", Key, primary_key=True, autoincrement=False),  # This is the image's key.
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("sha256", sa.Text, nullable=False, index=True),
    sa.Column(
        "source_pk", Key, sa.ForeignKey("sources.pk"), index=True
    ),  # NULL once it is removed.
    sa.Column("path", sa.LargeBinary, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("captions_hash", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("since", sa.Double, nullable=False),
    # This is the item, its views and its captions, as JSON. An upload stays an image and has none.
    sa.Column("kept", sa.Text),
    sa.Column("checksum", sa.BigInteger),
)

# These are the views of missing photos and of their captions, whose representations are kept.
missing_views = sa.Table(
    "missing_views",
    tables,
    sa.Column("missing_pk", Key, sa.ForeignKey("missing.pk"), primary_key=True),
    sa.Column("sha256", sa.Text, primary_key=True, index=True),
)

# An item in the bin is only in this table. An id that was deleted several times has several rows.
bin_entries = sa.Table(
    "bin_entries",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("id", sa.Text, nullable=False, index=True),
    sa.Column("sha256", sa.Text, nullable=False, index=True),
    sa.Column("image_id", sa.Text, index=True),  # A caption has this.
    sa.Column("parent_pk", sa.BigInteger, index=True),  # It went with this entry's photo.
    sa.Column("is_uploaded", sa.Boolean, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Column("deleted", sa.Double, nullable=False, index=True),
    sa.Column("kept", sa.Text, nullable=False),  # This is the item, its views and its place.
    sa.Column("checksum", sa.BigInteger, nullable=False),
    sqlite_autoincrement=True,
)

# These are the views of the items in the bin, whose representations are kept.
bin_views = sa.Table(
    "bin_views",
    tables,
    sa.Column("entry_pk", Key, sa.ForeignKey("bin_entries.pk"), primary_key=True),
    sa.Column("sha256", sa.Text, primary_key=True, index=True),
)

# Representations from before precisions were recorded have this one.
UNKNOWN_PRECISION = "unknown"
# A database uses a partial index only if the query has the same literal, and not a parameter.
IS_OF_UNKNOWN_PRECISION = sa.text(f"precision = '{UNKNOWN_PRECISION}'")

# A representation is what a model computed from a view. Views with the same content share it.
representations = sa.Table(
    "representations",
    tables,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, primary_key=True),  # It identifies the model.
    # The prefilters index this column. It is separate, so that a rebuild reads nothing else.
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.Column("parts", sa.LargeBinary, nullable=False),
    sa.Column("name", sa.Text, nullable=False, server_default="encoding"),
    sa.Column("precision", sa.Text, nullable=False, server_default=UNKNOWN_PRECISION),
    # These are CRC-32s. Rows from before format 0003 have none.
    sa.Column("vector_checksum", sa.BigInteger),
    sa.Column("parts_checksum", sa.BigInteger),
    sa.Index(
        "ix_representations_unknown",
        "fingerprint",
        "sha256",
        sqlite_where=IS_OF_UNKNOWN_PRECISION,
        postgresql_where=IS_OF_UNKNOWN_PRECISION,
    ),
)

# This logs the last write that changed or deleted each view's vectors.
changes = sa.Table(
    "changes",
    tables,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("view_pk", sa.BigInteger, primary_key=True),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Index("ix_changes_sequence", "kind", "sequence"),
)

# The field index has a row for every filterable value of every item.
fields = sa.Table(
    "fields",
    tables,
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("item_pk", sa.BigInteger, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("text", Ordered),
    sa.Column("number", sa.Double),
    sa.Column("folded", sa.Text),  # The whole string is case-folded here, unless `lower` will do.
    sa.Index("ix_fields_item", "item_pk", "kind"),
    # One field's rows lie all over the table, so these two hold what filters and facets read.
    sa.Index("ix_fields_by_text", "name", "kind", "text", "item_pk", "type", "number"),
    sa.Index(
        "ix_fields_by_number",
        *("name", "kind", "number", "item_pk", "type"),
        sqlite_where=sa.text("number IS NOT NULL"),
        postgresql_where=sa.text("number IS NOT NULL"),
    ),
)

# This logs the last write that changed or deleted each item's fields.
field_changes = sa.Table(
    "filings",
    tables,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("item_pk", sa.BigInteger, primary_key=True),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Index("ix_filings_sequence", "kind", "sequence"),
)

# Each item has a row of words, with a full-text index. A row is replaced, and never updated.
keywords = sa.Table(
    "keywords",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("item_pk", sa.BigInteger, nullable=False),
    sa.Column("image_pk", sa.BigInteger, index=True),  # These words find this image.
    sa.Column("words", sa.Text, nullable=False),
    sa.Index("ix_keywords_item", "item_pk", "kind", unique=True),
)

# If keywords may match only some fields, this table has one row, with the list of their names.
keyword_fields = sa.Table("keyword_fields", tables, sa.Column("names", sa.JSON, nullable=False))

# OCR stores a row for each picture that it has read, even if it found no text.
picture_text = sa.Table(
    "picture_text",
    tables,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("read_by", sa.Text, nullable=False),
    sa.Column("lines", sa.Text, nullable=False),  # They are stored as JSON.
)

IS_UNCOMPARED = sa.text("uncompared_since IS NOT NULL")

# `look` is a picture's perceptual hash, and `family` names its group of duplicates.
perceptual_hashes = sa.Table(
    "likenesses",
    tables,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("family", sa.Text, nullable=False),
    *(sa.Column(f"key_{n}", sa.Integer, nullable=False, index=True) for n in range(4)),
    sa.Column("look", sa.LargeBinary, nullable=False),
    # From the write with this number on, the picture waits to be compared with its lookalikes.
    sa.Column("uncompared_since", sa.BigInteger),
    sa.Index("ix_likenesses_family", "family", "sha256"),
    sa.Index(
        "ix_likenesses_uncompared",
        "uncompared_since",
        sqlite_where=IS_UNCOMPARED,
        postgresql_where=IS_UNCOMPARED,
    ),
)

# This pairs each RAW file and each Live Photo's video with its main photo.
companions = sa.Table(
    "companions",
    tables,
    sa.Column("image_pk", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("main_pk", sa.BigInteger, nullable=False, index=True),
)

# "pinned" means that the bundle was chosen by its path or hub id, and must not move up by itself.
# "old_encodings" means that those of the bundle before it have yet to be dropped.
BundleFlag = Literal["pinned", "old_encodings"]

# The catalogue holds its model's files, so that an upgrade or a replica needs no other copy.
# Each flag that is set is an empty file.
bundle_files = sa.Table(
    "bundle_files",
    tables,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# A job is a batch that a worker runs. Its manifest and files wait in the file store.
jobs = sa.Table(
    "jobs",
    tables,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("file_names", sa.JSON, nullable=False),
    sa.Column("lines", sa.Integer, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("changed", sa.Double),
    sa.Column("to_bin", sa.Boolean, nullable=False, server_default=sa.false()),
)

job_results = sa.Table(
    "job_results",
    tables,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), primary_key=True),
    sa.Column("line", sa.Integer, primary_key=True),
    sa.Column("result", sa.JSON, nullable=False),
)

# The tables below belong to the whole server. Only the default collection's catalogue fills them.
# A backup of the server has the rows of those with the first mark. A restore makes the rest anew.
OF_THE_SERVER, _OF_THE_PLACES = {"server": "copied"}, {"server": "made anew"}

# A row has a name from the end of its collection's creation until its deletion. It stays for good
# afterwards, so that a replica which was down can still delete its own snapshots.
collections = sa.Table(
    "collections",
    tables,
    sa.Column("place", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, index=True),
    sa.Column("name", Ordered, unique=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("deleted", sa.Double),
    sa.Column("erase_at", sa.Double, index=True),  # Whatever is in its place must go at this time.
    info=_OF_THE_PLACES,
)

# Named collections share one copy of a bundle's files, which is kept while any of them uses it.
shared_bundles = sa.Table(
    "shared_bundles",
    tables,
    sa.Column("bundle", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
    info=_OF_THE_PLACES,
)

bundle_uses = sa.Table(
    "bundle_uses",
    tables,
    sa.Column("place", sa.Text, primary_key=True),
    sa.Column("bundle", sa.Text, primary_key=True),
    info=_OF_THE_PLACES,
)

api_keys = sa.Table(
    "api_keys",
    tables,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    sa.Column("picture_hash", sa.Text, nullable=False, unique=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("collection_ids", sa.JSON(none_as_null=True)),
    sa.Column("created", sa.Text, nullable=False),
    sa.Column("expires", sa.Text),
    sa.Column("issued_by", sa.Text),
    sa.Column("revoked", sa.Text),
    sa.Column("suspended", sa.Boolean, nullable=False),
    info=OF_THE_SERVER,
)
