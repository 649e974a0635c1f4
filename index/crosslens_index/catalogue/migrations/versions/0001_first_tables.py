"""Create the first tables."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Ordered = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("item_pk", sa.BigInteger(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "item_pk"),
    )
    op.create_index("ix_changes_sequence", "changes", ["kind", "sequence"])
    op.create_table(
        "encodings",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.Column("parts", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", "fingerprint"),
    )
    op.create_table(
        "fields",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("item_pk", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("text", Ordered),
        sa.Column("number", sa.Double()),
    )
    op.create_index("ix_fields_item", "fields", ["item_pk", "kind"])
    op.create_index(
        "ix_fields_number",
        "fields",
        ["name", "kind", "number"],
        sqlite_where=sa.text("number IS NOT NULL"),
        postgresql_where=sa.text("number IS NOT NULL"),
    )
    op.create_index("ix_fields_text", "fields", ["name", "kind", "text"])
    op.create_table(
        "sources",
        sa.Column("pk", Key, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("root", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "state",
        sa.Column("collection", sa.Text(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("bundle", sa.Text()),
        sa.Column("images_fingerprint", sa.Text()),
        sa.Column("texts_fingerprint", sa.Text()),
        sa.PrimaryKeyConstraint("collection"),
    )
    op.create_table(
        "images",
        sa.Column("pk", Key, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("file", sa.JSON(), nullable=False),
        sa.Column("exif", sa.JSON(), nullable=False),
        sa.Column("uploaded", sa.Boolean(), nullable=False),
        sa.Column("source_pk", Key),
        sa.Column("path", sa.LargeBinary()),
        sa.Column("stamp", sa.Text()),
        sa.Column("captions_hash", sa.Text()),
        sa.ForeignKeyConstraint(["source_pk"], ["sources.pk"]),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_images_path", "images", ["source_pk", "path"], unique=True)
    op.create_index("ix_images_sha256", "images", ["sha256"])
    op.create_table(
        "tombstones",
        sa.Column("source_pk", Key, nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["source_pk"], ["sources.pk"]),
        sa.PrimaryKeyConstraint("source_pk", "path"),
    )
    op.create_table(
        "texts",
        sa.Column("pk", Key, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("image_pk", Key),
        sa.Column("from_file", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["image_pk"], ["images.pk"]),
        sa.PrimaryKeyConstraint("pk"),
        sa.UniqueConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_texts_image_pk", "texts", ["image_pk"])
    op.create_index("ix_texts_sha256", "texts", ["sha256"])
    op.create_table(
        "bundle_files",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False, index=True),
        sa.Column("file_names", sa.JSON(), nullable=False),
        sa.Column("lines", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text()),
    )
    op.create_table(
        "job_results",
        sa.Column("job_id", sa.Text(), sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("line", sa.Integer(), primary_key=True),
        sa.Column("result", sa.JSON(), nullable=False),
    )
    state = sa.table("state", sa.column("collection"), sa.column("sequence"))
    op.bulk_insert(state, [{"collection": uuid.uuid4().hex, "sequence": 0}])
