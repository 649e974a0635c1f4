"""The English names of colours."""

BASIC_COLOURS = "black white grey red orange yellow green blue purple pink brown beige".split()
# A model that lacks one of these shades looks for the nearest colour that it has.
NEAREST_COLOURS = {
    "aqua": "turquoise",
    "bronze": "brown",
    "burgundy": "maroon",
    "camel": "tan",
    "charcoal": "grey",
    "coral": "pink",
    "crimson": "red",
    "cyan": "turquoise",
    "fuchsia": "pink",
    "indigo": "navy",
    "ivory": "cream",
    "khaki": "beige",
    "lavender": "purple",
    "lilac": "purple",
    "magenta": "pink",
    "mustard": "yellow",
    "peach": "pink",
    "scarlet": "red",
    "taupe": "beige",
}
