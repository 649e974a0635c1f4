"""Makes queries of everyday words, of every kind that needs no pass of the text tower."""

import random
from collections.abc import Iterator

_NOUNS = """airplane apple backpack ball banana basket bear bed bench bicycle bird boat book bottle
bowl bridge bus cake camera candle car cat chair clock couch cow cup dog door duck elephant fence
flag flower giraffe guitar hat helmet horse house jacket kite lamp laptop mirror motorcycle oven
phone pillow pizza plate sandwich shirt shoe sink skateboard suitcase surfboard table tent tower
train tree truck umbrella vase window zebra""".split()
_COLOURS = "red blue green yellow black white brown orange pink purple".split()
# A model wrote these translations.
_GERMAN = "Hund Katze Pferd Auto Fahrrad Boot Baum Tisch Stuhl Vogel Zug Kuchen".split()
_SPANISH = "perro gato caballo coche bicicleta barco árbol mesa silla pájaro tren pastel".split()
_PLACES = "Lisbon Portugal Spain France Germany Italy Poland England".split()
_MONTHS = "January March May July September November".split()
_FORMS = {
    "noun": "{noun}",
    "colour": "{a_colour} {noun}",
    "two_things": "{a_noun} and {an_other}",
    "list": "{noun}, {other} and {third}",
    "either": "{a_noun} or {an_other}",
    "without": "{a_noun} without {an_other}",
    "colour_and_no_people": "{a_colour} {noun} and no people",
    "relation": "{a_noun} to the left of {an_other}",
    "german": "{german[0]} ohne {german[1]}",
    "spanish": "{spanish[0]} y {spanish[1]}",
    "date": "{a_noun} in {month}2005",
    "place": "{a_noun} in {place}",
}


def _with_article(word: str) -> str:
    return f"an {word}" if word[0] in "aeiou" else f"a {word}"


def known_word_queries() -> Iterator[tuple[str, str]]:
    """Yield each kind in turn with a query that hasn't come before, until one kind runs out."""
    rng, seen = random.Random(0), set[str]()

    def draw(form: str) -> str:
        noun, other, third = rng.sample(_NOUNS, 3)
        return form.format(
            noun=noun,
            other=other,
            third=third,
            a_noun=_with_article(noun),
            an_other=_with_article(other),
            a_colour=_with_article(rng.choice(_COLOURS)),
            german=rng.sample(_GERMAN, 2),
            spanish=rng.sample(_SPANISH, 2),
            month=rng.choice(["", f"{rng.choice(_MONTHS)} "]),
            place=rng.choice(_PLACES),
        )

    for kind, form in len(_NOUNS) * list(_FORMS.items()):
        while (query := draw(form)) in seen:
            pass
        seen.add(query)
        yield kind, query
