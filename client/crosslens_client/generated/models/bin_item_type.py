from typing import Literal

BinItemType = Literal["image", "text"]

BIN_ITEM_TYPE_VALUES: set[BinItemType] = {
    "image",
    "text",
}


def check_bin_item_type(value: str) -> BinItemType:
    if value in BIN_ITEM_TYPE_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {BIN_ITEM_TYPE_VALUES!r}")
