from typing import Literal

ImageSearchTarget = Literal["images", "texts"]

IMAGE_SEARCH_TARGET_VALUES: set[ImageSearchTarget] = {
    "images",
    "texts",
}


def check_image_search_target(value: str) -> ImageSearchTarget:
    if value in IMAGE_SEARCH_TARGET_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {IMAGE_SEARCH_TARGET_VALUES!r}")
