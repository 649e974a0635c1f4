"""Joins the rows of a Shopify or WooCommerce export into products, with each image's metadata."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import Any, NamedTuple

from more_itertools import first, map_reduce, unique_everseen

from crosslens.ingest.exported_sheets import unguarded

Cells = Mapping[int, Mapping[str, str]]  # These are the rows by their lines.
Values = dict[str, Any]
OPTIONS = "Options"  # This key of the metadata has each option under its name, such as Size.


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# Shopify has an older and a newer set of names. WooCommerce translates its own.
_HANDLE, _SHOPIFY_IMAGE = _names("(url )?handle"), _names("image (src|source)|product image url")
_VARIANT_IMAGE, _POSITION = _names("variant image( url)?"), _names("image position")
_OF_IMAGE = _names("image (position|alt text)")
_SIGN_OF_SHOPIFY = _names(rf"variant (sku|price)|option1 value|{_SHOPIFY_IMAGE.pattern}")
_OF_VARIANT = _names(
    r"variant .*|option\d value|(compare.at )?price( / .*)?|cost per item|sku|barcodes?"
    r"|inventory .*|weight .*"
)
_TYPE, _SKU = _names("type?|tipo"), _names("sku|ugs|ref|artikelnummer")
_WOO_TYPES = _names(r"(simple|variable|variation|grouped|external)\b.*")
WOO_IMAGES = _names("images|bilder|imágenes|immagin[ei]|afbeeldingen|imagens")
_PARENT = _names("parent|übergeordnetes produkt|superior|genitore|hoofd|ascendente|pai")
_LINKS = _names(
    r"grouped products|upsells|cross-sells|gruppierte produkte|zusatzverkäufe|cross-sells \(.*"
    "|groupes de produits|produits suggérés|ventes croisées|productos agrupados|ventas dirigidas"
    "|ventas cruzadas"
)
_LISTS = _names(
    r"[ck]at[eé]gor(ies|ien|ías|ias|ie|ieën)|tags?|schlagwörter|[eé]tiquet[at]e?s|brands|marques"
    r"|marken|marcas"
)
_OPTION = _names(r"option\d|at+ribut|eigenschap")
_OPTION_NAME, _OPTION_VALUE = _names(r"\b(name|nom|nome|nombre|naam)\b"), _names("val|wert|waarde")
_CODES = _names(r"id|(variant )?(sku|barcodes?)|ugs|ref|artikelnummer|gtin\b.*")
_STOCK = _names(
    r"stock|(variant )?inventory (qty|quantity)|bestand|lager|inventario|magazzino|voorraad|estoque"
)
_HTML = _names(r"body \(html\)|.*(descri|beschr).*")
_INLINE = frozenset("a b em i small span strong sub sup u".split())


@dataclass
class Product:
    id: str
    lines: list[int]  # The first has what is true of the whole product.
    images: dict[str, int | None] = field(default_factory=dict)  # Each may have a line of its own.
    variants: dict[int, str | None] = field(default_factory=dict)  # Each line may have an image.


class Shop(NamedTuple):
    is_shopify: bool
    id_column: str
    image_columns: list[str]
    unread: list[str]  # These columns point to images or to other products.
    as_text: list[str]


def _columns(header: Iterable[str], names: re.Pattern[str]) -> list[str]:
    return list(filter(names.fullmatch, header))


def _option_columns(header: Iterable[str]) -> list[tuple[str, str]]:
    """Return the column with each option's name, and the one with its values."""
    numbered = (name for name in header if _OPTION.search(name))
    groups = map_reduce(numbered, lambda name: re.sub(r"\D", "", name)).values()
    roles = _OPTION_NAME.search, _OPTION_VALUE.search
    pairs = ([first(filter(has_role, group), "") for has_role in roles] for group in groups)
    return [(name, values) for name, values in pairs if name and values]


def recognise(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Shop | None:
    options = [name for pair in _option_columns(header) for name in pair]
    as_text = [*_columns(header, _CODES), *_columns(header, _LISTS), *options]
    if (handles := _columns(header, _HANDLE)) and _columns(header, _SIGN_OF_SHOPIFY):
        images, unread = _columns(header, _SHOPIFY_IMAGE), _columns(header, _VARIANT_IMAGE)
        return Shop(True, handles[0], images, unread, as_text)
    types, images = _columns(header, _TYPE), _columns(header, WOO_IMAGES)
    ids = [*_columns(header, _names("id")), *_columns(header, _SKU)]
    filled = [dict(zip(header, cells, strict=False)) for cells in rows] if types and images else []
    known = [row for row in filled if _WOO_TYPES.fullmatch(row.get(types[0], "").strip())]
    if not ids or 2 * len(known) <= len(filled):
        return None
    # A file that was made to be imported into a shop has no IDs yet.
    id_column = first((name for name in ids if known[0].get(name, "").strip()), ids[0])
    unread = [*_columns(header, _PARENT), *_columns(header, _LINKS)]
    return Shop(False, id_column, images, unread, as_text)


class _PlainText(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        self.parts.append("" if tag in _INLINE else " ")

    def handle_data(self, data: str) -> None:
        self.parts.append("" if self.cdata_elem else data)  # A script or a style is no text.


def plain_cell(shop: Shop, column: str, cell: str) -> str:
    """Undo what the shop did to a value to write it."""
    if _CODES.fullmatch(column):
        # A program that takes codes for numbers writes 11.0.
        return re.sub(r"^(\d+)\.0$", r"\1", cell.removeprefix("'"))
    if _HTML.fullmatch(column):
        return " ".join("".join(_PlainText(unguarded(cell).replace(r"\n", " ")).parts).split())
    # WooCommerce writes a price with the shop's decimal mark, and a weight with a point.
    if column not in shop.as_text and re.fullmatch(r"\d+,\d\d?", cell):
        return cell.replace(",", ".")
    return unguarded(cell)


def _as_list(cell: str | None) -> list[str]:
    parts = (part.replace(r"\,", ",").strip() for part in re.split(r"(?<!\\),", cell or ""))
    return list(dict.fromkeys(filter(None, parts)))


def shopify_products(
    shop: Shop, cells: Cells, images_of: Callable[[Mapping[str, str], Sequence[str]], list[str]]
) -> list[Product]:
    header, products = list(first(cells.values(), {})), []
    of_variant, positions = _columns(header, _OF_VARIANT), _columns(header, _POSITION)

    def position(line: int) -> float:
        cell = first((cells[line][name] for name in positions), "")
        return float(cell) if re.fullmatch(r"\d+(\.0*)?", cell, re.ASCII) else float("inf")

    for handle, lines in map_reduce(cells, lambda line: cells[line][shop.id_column]).items():
        products.append(product := Product(handle, lines))
        for line in sorted(lines, key=position):
            for image in images_of(cells[line], shop.image_columns):
                product.images.setdefault(image, line)
        for line in (line for line in lines if any(cells[line][name] for name in of_variant)):
            # Only where no column names a variant's image does its row's image stand for it.
            own = first(images_of(cells[line], shop.unread or shop.image_columns), None)
            product.variants[line] = own
            product.images |= {own: None} if own and own not in product.images else {}
    return products


def woocommerce_products(
    shop: Shop, cells: Cells, images_of: Callable[[Mapping[str, str], Sequence[str]], list[str]]
) -> tuple[list[Product], list[tuple[int, str]]]:
    """Return the products, and the faults of the variations that have none."""
    header, products = list(first(cells.values(), {})), []
    by_reference, variations = dict[str, Product](), dict[int, str]()
    types, skus, parents = (_columns(header, names)[:1] for names in (_TYPE, _SKU, _PARENT))
    for line, row in cells.items():
        if any("variation" in row[name].lower() for name in types):
            variations[line] = first((unguarded(row[name]) for name in parents), "")
        else:
            images = dict.fromkeys(images_of(row, shop.image_columns))
            products.append(product := Product(row[shop.id_column], [line], images))
            references = f"id:{product.id}", *(row[name] for name in skus if row[name])
            by_reference |= dict.fromkeys(references, product)
    faults = []
    for line, reference in variations.items():
        if parent := by_reference.get(reference):
            own = images_of(cells[line], shop.image_columns)
            parent.lines.append(line)
            parent.variants[line] = first(own, None)
            parent.images |= dict.fromkeys(own)
        else:
            faults.append((line, f"It is a variation of {reference!r}, which the sheet lacks."))
    return products, faults


def _joined(column: str, values: Iterable[Any]) -> Any:
    """Numbers stay one number, so that they can be sorted: all the stock, or the lowest price."""
    given = [value for value in values if value is not None]
    if given and all(type(value) in (int, float) for value in given):
        return sum(given) if _STOCK.fullmatch(column) else min(given)
    distinct = list(unique_everseen(given))
    return distinct if len(distinct) > 1 else first(distinct, None)


def image_metadata(shop: Shop, product: Product, rows: Mapping[int, Values]) -> list[Values]:
    """Return the metadata of each image, or of the product if it has none.

    An image has the values of its own variants. One that has no variant has those of them all,
    but for their codes, so that a code finds just one image.
    """
    head, main = rows[product.lines[0]], first(product.images, None)
    pairs, codes = _option_columns(head), _columns(head, _CODES)
    lists = _columns(head, _LISTS) + [values for _, values in pairs if not shop.is_shopify]
    whole = head | {name: _as_list(head[name]) or None for name in lists}
    if shop.is_shopify:
        later = [rows[line] for line in product.variants if line != product.lines[0]]
        varying = [n for n in head if _OF_VARIANT.fullmatch(n)]
        # Some programs repeat the title in every row, and only a real difference counts.
        varying += [n for n in head if any(row[n] not in (None, head[n]) for row in later)]
    else:
        varying = [n for n in head if head[n] is None and n not in lists and n not in codes]
        varying = [n for n in varying if not (_HTML.fullmatch(n) or _OPTION.search(n))]
    described = []
    for image, line in product.images.items() or [(None, None)]:
        own = [rows[at] for at, shown in product.variants.items() if (shown or main) == image]
        variants = own or [rows[at] for at in product.variants]
        values = whole | {name: _joined(name, (row[name] for row in variants)) for name in varying}
        for name in codes:
            of_own = _joined(name, (row[name] for row in own))
            if not shop.is_shopify:
                values[f"Variation {name}"] = of_own
            elif name in varying:
                values[name] = of_own
        values |= {name: line and rows[line][name] for name in _columns(head, _OF_IMAGE)}
        described.append(values | _options(shop, pairs, head, variants, values))
    return described


def _options(
    shop: Shop, pairs: list[tuple[str, str]], head: Values, variants: list[Values], values: Values
) -> Values:
    """Gather the options by name, since the first may be a size or a colour."""
    if shop.is_shopify:
        if pairs and head[pairs[0][1]] == "Default Title":  # It stands for no options.
            return dict.fromkeys([*pairs[0], OPTIONS])
        return {OPTIONS: {head[name]: values[of] for name, of in pairs if head[name]} or None}
    options = {}
    for name, listed in ((head[name], _as_list(head[of])) for name, of in pairs if head[name]):
        # A variation that has no value for an option comes in all of them.
        chosen = (
            first((_as_list(row[of]) for its, of in pairs if row[its] == name and row[of]), listed)
            for row in variants or [head]
        )
        options[name] = _joined(name, (value for some in chosen for value in some))
    return {OPTIONS: options or None}
