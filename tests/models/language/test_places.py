import pytest

from crosslens_models.dates_and_places import gazetteer
from crosslens_models.dates_and_places.tokens import language_files, listed, name_key
from tests.support.mentions import meaning

Y2019, Y2020 = (f"{year}-01-01..{year}-12-31" for year in (2019, 2020))


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        *((name, "Köln") for name in ("Cologne", "Koeln", "Köln", "Keulen", "科隆")),
        *((name, "Tokyo") for name in ("Tokio", "东京", "東京", "Токио", "Tóquio")),
        ("Lisboa", "Lisbon"),
        ("Deutschland", "Germany"),
        ("Russia", "Russia"),
        ("South Korea", "South Korea"),
        ("Iran", "Iran"),
        ("Seville", "Sevilla"),
        ("Washington DC", "Washington"),
        ("Tromso", "Tromsø"),
        ("Lodz", "Łódź"),
        ("Toskana", "Tuscany"),
        ("Sizilien", "Sicily"),
        ("Korsika", "Corsica"),
        ("U.S.A.", "United States"),
        ("Europa", "Europe"),
    ],
)
def test_a_place_has_many_names(name, stored):
    assert meaning(name) == (stored, "")
    assert meaning(f"a dog in {name}") == (stored, "a dog")


@pytest.mark.parametrize(
    ("text", "places", "rest"),
    [
        ("Except in Lisbon", "not Lisbon", ""),
        ("in Lisbon and Tokyo", "Lisbon | Tokyo", ""),
        ("No boats, Tokyo, 2020", f"Tokyo & ~{Y2020}", "No boats"),
        ("in Portugal but not Lisbon", "Portugal & not Lisbon", ""),
        ("a tram in lisbon, portugal at night", "Lisbon", "a tram at night"),
        ("in Berlin, New York and Tokyo", "Berlin | New York City | Tokyo", ""),
        ("in Lisbon or in 2019", f"Lisbon | {Y2019}", ""),
        ("a cat in Lisbon and a dog", "Lisbon", "a cat and a dog"),
        ("boats near Lisbon", "~Lisbon", "boats"),
        ("cat Tokyo", "~Tokyo", "cat"),
        ("a dog in Nice", "Nice", "a dog"),
        ("photos in china", "China", ""),
        ("no Tokyo", "not Tokyo", ""),
        ("praia no Porto", "Porto", "praia"),
        ("não em Lisboa", "not Lisbon", ""),
        ("Hund weder in Köln noch in Paris", "not Köln & not Paris", "Hund"),
        ("Wein in der Toskana", "Tuscany", "Wein"),
        ("Hund in Essen", "Essen", "Hund"),
        ("un perro excepto en Londres", "not London", "un perro"),
        ("un chien aux États-Unis ou au Japon", "United States | Japan", "un chien"),
        ("cane non a Milano", "not Milan", "cane"),
        ("hond in Parijs", "Paris", "hond"),
        ("кошка в Москве", "Moscow", "кошка"),
        ("не в Нижнем Новгороде", "not Nizhniy Novgorod", ""),
        ("в Южной Корее и Японии", "South Korea | Japan", ""),
        ("不在东京的猫", "not Tokyo", "猫"),
        ("2019年在日本东京的猫", f"{Y2019} & Tokyo", "猫"),
        ("東京と大阪で撮った写真", "Tokyo | Osaka", ""),
        ("東京以外の猫", "not Tokyo", "猫"),
    ],
)
def test_places_as_people_type_them(text, places, rest):
    assert meaning(text) == (places, rest)


@pytest.mark.parametrize(
    "text",
    [
        *"Nice|turkey|Turkey|china|Orange|Essen|Bath|Zug|Nice dog|a man in orange".split("|"),
        *"a baby in the bath|a sandwich with turkey|a plate made of china|made in China".split("|"),
        *"a map of France|a Boston terrier|a chihuahua|New York cheesecake".split("|"),
        *"Ein Mann in Orange|beim Essen|ein Kind im Zug|北京烤鸭|東京タワー|en el sol".split("|"),
        *"a boat on the river|plants on the island|a bowl in the center|woman in sari".split("|"),
        *"suede|in der Mitte|auf den Boden|un oiseau à tête blanche|在花园里的狗|奶酪汉堡".split("|"),
        "a cat in Lisbon colours",
        "Men Slim Shirt in Orange",
        'a sign, "in Lisbon"',
    ],
)
def test_no_place(text):
    assert meaning(text) == ("", text)


def test_the_gazetteer_has_the_names_that_languages_add():
    """If this fails, run scripts/make_gazetteer.py."""
    added = (names for file in language_files().values() for names in file.get("places", {}).values())
    keys = {name_key(name) for names in added for name in listed(names)}
    assert set(gazetteer.known_names(keys)) == keys
