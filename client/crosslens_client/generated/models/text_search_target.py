from typing import Literal

TextSearchTarget = Literal["images", "texts"]

TEXT_SEARCH_TARGET_VALUES: set[TextSearchTarget] = {
    "images",
    "texts",
}


def check_text_search_target(value: str) -> TextSearchTarget:
    if value in TEXT_SEARCH_TARGET_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {TEXT_SEARCH_TARGET_VALUES!r}")
