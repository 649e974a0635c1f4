"""Tell which items have been added or edited since an earlier read."""

import sqlalchemy as sa

from crosslens_index.catalogue.schema import ITEMS, Kind, field_changes
from crosslens_index.catalogue.transactions import Reader

_LAST_KEYS = {
    kind: sa.select(
        sa.select(sa.func.max(field_changes.c.item_pk)).filter_by(kind=kind).scalar_subquery(),
        # An old release's items aren't logged.
        sa.select(sa.func.max(table.c.pk)).scalar_subquery(),
    )
    for kind, table in ITEMS.items()
}


def last_key(reader: Reader, kind: Kind) -> int:
    """Return the largest key that an item has had. Any item that is added later gets a larger."""
    return max(key or 0 for key in reader.run(_LAST_KEYS[kind]).one())


def changed_since(reader: Reader, kind: Kind, sequence: int) -> set[int]:
    """Return the keys of the items that were added, edited or deleted after this write."""
    is_later = field_changes.c.kind == kind, field_changes.c.sequence > sequence
    return set(reader.run(sa.select(field_changes.c.item_pk).where(*is_later)).scalars())
