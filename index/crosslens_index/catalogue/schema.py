"""The catalogue's tables. A change here needs a migration in `migrations/versions`."""

from typing import Any, Literal

import sqlalchemy as sa

VERSION = "0005"  # The last migration's.

Kind = Literal["images", "texts"]
KINDS: tuple[Kind, Kind] = ("images", "texts")

tables = sa.MetaData()
# SQLite counts rows up only in a column that is spelt INTEGER.
Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
# Compared by code point, as SQLite does, and not by the rules of the server's language.
Ordered = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _item_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("pk", Key, primary_key=True),  # Never reused.
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("sha256", sa.Text, nullable=False, index=True),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),  # Its last write's sequence number.
    ]


# One row. Every write locks it first, so sequence numbers commit in order.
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
    sa.Column("root", sa.LargeBinary, nullable=False),  # Bytes, since file names needn't be text.
    sa.Column("caption_file", sa.LargeBinary),  # If the user named one.
    sa.Column("scanned", sa.Double),  # When its last whole scan began.
    sa.Column("not_seen", sa.Integer),  # Its photos that were offline then.
    sa.Column("excludes", sa.JSON(none_as_null=True)),  # Patterns in gitignore's syntax.
    sqlite_autoincrement=True,
)

LACKS_FACTS = sa.text("facts IS NULL")

images = sa.Table(
    "images",
    tables,
    *_item_columns(),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("file", sa.JSON, nullable=False),
    sa.Column("exif", sa.JSON, nullable=False),
    # Its date, place and words, with the evidence in its file. None until that file has been read.
    sa.Column("facts", sa.JSON(none_as_null=True)),
    sa.Index(
        "ix_images_without_facts", "pk", sqlite_where=LACKS_FACTS, postgresql_where=LACKS_FACTS
    ),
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

# Where an image's bytes are: in an indexed folder or, with no source, among the uploads.
locations = sa.Table(
    "locations",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("image_pk", Key, sa.ForeignKey("images.pk"), nullable=False, index=True),
    sa.Column("source_pk", Key, sa.ForeignKey("sources.pk")),
    sa.Column("path", sa.LargeBinary),
    sa.Column("stamp", sa.Text),  # Size and time, which tell a scan that the file is unchanged.
    sa.Column("captions_hash", sa.Text),  # Of the captions that a caption file last gave it.
    sa.Column("sidecars", sa.Text),  # A mark of those that it was last read with.
    sa.Index("ix_locations_path", "source_pk", "path", unique=True),
    sqlite_autoincrement=True,
)

# What the model looks at in an image: all of it, or a part.
views = sa.Table(
    "views",
    tables,
    sa.Column("pk", Key, primary_key=True),  # The prefilter's key, never reused.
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

# Folder files that were deleted through the API, and that a scan must not bring back.
tombstones = sa.Table(
    "tombstones",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("source_pk", Key, sa.ForeignKey("sources.pk"), nullable=False),
    sa.Column("path", sa.LargeBinary, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("since", sa.Double),  # When its file left that place, if it has.
    sa.Index("ix_tombstones_path", "source_pk", "path"),
    sqlite_autoincrement=True,
)

# Photos whose files have left their folder. They are in no other table, so no query can meet them.
missing = sa.Table(
    "missing",
    tables,
    sa.Column("pk", Key, primary_key=True, autoincrement=False),  # The image's.
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("sha256", sa.Text, nullable=False, index=True),
    sa.Column("source_pk", Key, sa.ForeignKey("sources.pk"), index=True),  # None once forgotten.
    sa.Column("path", sa.LargeBinary, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("captions_hash", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("since", sa.Double, nullable=False),
    # The item, its views and its captions, as JSON. None for an upload, which stays an image.
    sa.Column("kept", sa.Text),
    sa.Column("checksum", sa.BigInteger),
)

# The views of those photos and of their captions, whose representations are kept.
missing_views = sa.Table(
    "missing_views",
    tables,
    sa.Column("missing_pk", Key, sa.ForeignKey("missing.pk"), primary_key=True),
    sa.Column("sha256", sa.Text, primary_key=True, index=True),
)

# That of every representation from before precisions were recorded.
UNKNOWN_PRECISION = "unknown"
# Spelt out, since a database uses a partial index only for a query with the very same words.
IS_OF_UNKNOWN_PRECISION = sa.text(f"precision = '{UNKNOWN_PRECISION}'")

# What a model computed from a view. Views with the same content share them.
representations = sa.Table(
    "representations",
    tables,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, primary_key=True),  # Of what made it.
    # What the prefilters index. It is apart, so that a rebuild reads nothing else.
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.Column("parts", sa.LargeBinary, nullable=False),
    sa.Column("name", sa.Text, nullable=False, server_default="encoding"),
    sa.Column("precision", sa.Text, nullable=False, server_default=UNKNOWN_PRECISION),
    # The CRC-32 of each of the two. Rows from before format 0003 have none.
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

# The last write that gave each view a vector, or took it away.
changes = sa.Table(
    "changes",
    tables,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("view_pk", sa.BigInteger, primary_key=True),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Index("ix_changes_sequence", "kind", "sequence"),
)

# Every filterable value of every item, one to a row.
fields = sa.Table(
    "fields",
    tables,
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("item_pk", sa.BigInteger, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("text", Ordered),
    sa.Column("number", sa.Double),
    sa.Column("folded", sa.Text),  # A whole string without case, if `lower(text)` isn't that.
    sa.Index("ix_fields_item", "item_pk", "kind"),
    sa.Index("ix_fields_text", "name", "kind", "text"),
    sa.Index(
        "ix_fields_number",
        "name",
        "kind",
        "number",
        sqlite_where=sa.text("number IS NOT NULL"),
        postgresql_where=sa.text("number IS NOT NULL"),
    ),
)

# The last write that changed each item's fields, or took them away.
filings = sa.Table(
    "filings",
    tables,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("item_pk", sa.BigInteger, primary_key=True),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Index("ix_filings_sequence", "kind", "sequence"),
)

# Each item's words. The database keeps a full-text index of them. A row is never updated.
keywords = sa.Table(
    "keywords",
    tables,
    sa.Column("pk", Key, primary_key=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("item_pk", sa.BigInteger, nullable=False),
    sa.Column("image_pk", sa.BigInteger, index=True),  # The image that these words find.
    sa.Column("words", sa.Text, nullable=False),
    sa.Index("ix_keywords_item", "item_pk", "kind", unique=True),
)

picture_text = sa.Table(
    "picture_text",
    tables,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("read_by", sa.Text, nullable=False),
    sa.Column("lines", sa.Text, nullable=False),  # As JSON. A picture with no text has a row too.
)

# What each picture looks like. A family is a picture and its copies.
likenesses = sa.Table(
    "likenesses",
    tables,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("family", sa.Text, nullable=False),
    *(sa.Column(f"key_{at}", sa.Integer, nullable=False, index=True) for at in range(4)),
    sa.Column("look", sa.LargeBinary, nullable=False),
    sa.Index("ix_likenesses_family", "family", "sha256"),
)

# The RAWs and the videos of Live Photos, each with the photo beside it.
companions = sa.Table(
    "companions",
    tables,
    sa.Column("image_pk", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("main_pk", sa.BigInteger, nullable=False, index=True),
)

# The files of the collection's model, so that neither an upgrade nor a replica needs another copy.
bundle_files = sa.Table(
    "bundle_files",
    tables,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

# Batches that workers run. Their manifests and files wait in the file store.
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
)

job_results = sa.Table(
    "job_results",
    tables,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id"), primary_key=True),
    sa.Column("line", sa.Integer, primary_key=True),
    sa.Column("result", sa.JSON, nullable=False),
)
