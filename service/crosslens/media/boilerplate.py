"""Tells what a camera or a program writes into every picture from what a person typed."""

import re

_MAKERS = (
    "AGFAPHOTO|BENQ|CANON|CASIO|FUJIFILM|GE|HP|KENOX|KODAK|KONICA|KYOCERA|LG|MINOLTA|NIKON|OLYMPUS|"
    "PANASONIC|PENTAX|PRAKTICA|RICOH|ROLLEI|SAMSUNG|SANYO|SONY|TOSHIBA|TRAVELER|VIVITAR"
)
_CAMERA = r"(?:digital )?(?:still )?(?:camera|camcorder|image)(?: pictures)?|dsc|csc|techwin"
_PATTERNS = (
    rf"(?:(?:{_MAKERS}) )+(?i:{_CAMERA})|{_MAKERS}|DIGITAL (?:STILL )?CAMERA|Digital StillCamera",
    r"<(?i:digimax|kenox|samsung|vluu)[^>]*>|Exif_JPEG_\w+|DCIM[\\/]\S+",
    r"(?:_?DSC[FN]?|_?IMG|_MG|DJI|GOPR|IMAG|MOV|MVI|PICT|PXL|VID)_?\d[\d_]{3,}(?:\.\w{3,4})?",
    r"(?i:default|untitled|unknown|none|null|image ?description|my beautiful picture)",
    r"Created with (?:The )?GIMP.*|Processed with VSCO.*|LEAD Technologies Inc\..*",
    # Scientific programs keep their own data in a TIFF's description.
    r'ImageJ=.*|<\?xml .*|\{".*\}',
    r"[\W_]*",
)
_BOILERPLATE = re.compile("|".join(_PATTERNS))
_SHOOTING_MODE = re.compile(r"[a-z_]{2,8}|smacap_\w+")


def is_boilerplate(text: str) -> bool:
    """Editors copy such a text into XMP and sidecars, so it is known without the camera's name.

    >>> is_boilerplate("OLYMPUS DIGITAL CAMERA"), is_boilerplate("My first Olympus camera")
    (True, False)
    """
    return text.isascii() and bool(_BOILERPLATE.fullmatch(text))


def names_the_camera(text: str, make: str, model: str) -> bool:
    """Huawei's phones write their shooting mode instead, such as `cof` or `oznor`."""
    if make.upper() in ("HUAWEI", "HONOR") and _SHOOTING_MODE.fullmatch(text):
        return True
    return bool(make or model) and set(text.lower().split()) <= set(
        f"{make} {model}".lower().split()
    )
