from datetime import date

import pytest

from tests.support.mentions import meaning, read

Y2019, Y2020, Y2023 = (f"{year}-01-01..{year}-12-31" for year in (2019, 2020, 2023))
JULY_2020, LAST_SUMMER = "2020-07-01..2020-07-31", "2024-06-01..2024-08-31"
FROM_2019_TO_2021, THE_90S = "2019-01-01..2021-12-31", "1990-01-01..1999-12-31"


@pytest.mark.parametrize(
    ("text", "words", "first", "last"),
    [
        ("snow in April 2012", "in April 2012", "2012-04-01", "2012-04-30"),
        ("Feb 2024, at the beach", "Feb 2024", "2024-02-01", "2024-02-29"),
        ("a dog last summer", "last summer", "2024-06-01", "2024-08-31"),
        ("this summer on a boat", "this summer", "2025-06-01", "2025-08-31"),
        ("skiing last winter", "last winter", "2024-12-01", "2025-02-28"),
        ("in the summer of 2019", "in the summer of 2019", "2019-06-01", "2019-08-31"),
        ("a cat before 2020", "before 2020", None, "2019-12-31"),
        ("a cat after March 2020", "after March 2020", "2020-04-01", None),
        ("cars since 2020", "since 2020", "2020-01-01", None),
        ("between 2010 and 2012", "between 2010 and 2012", "2010-01-01", "2012-12-31"),
        ("cake taken on 5 May 2021", "taken on 5 May 2021", "2021-05-05", "2021-05-05"),
        ("cake on May 5th, 2021.", "on May 5th, 2021", "2021-05-05", "2021-05-05"),
        ("on 2021-05-06", "on 2021-05-06", "2021-05-06", "2021-05-06"),
        ("in 2021-05", "in 2021-05", "2021-05-01", "2021-05-31"),
        ("photos from the 90s", "from the 90s", "1990-01-01", "1999-12-31"),
        ("receipts last month", "last month", "2025-06-01", "2025-06-30"),
        ("LAST  WEEK", "LAST  WEEK", "2025-07-07", "2025-07-13"),
        ("last weekend", "last weekend", "2025-07-12", "2025-07-13"),
        ("flowers this year", "this year", "2025-01-01", "2025-12-31"),
        ("last December", "last December", "2024-12-01", "2024-12-31"),
        ("lunch yesterday", "yesterday", "2025-07-15", "2025-07-15"),
        ("today", "today", "2025-07-16", "2025-07-16"),
        ("a party two years ago", "two years ago", "2023-01-01", "2023-12-31"),
        ("in the last 30 days", "in the last 30 days", "2025-06-16", "2025-07-16"),
    ],
)
def test_a_date(text, words, first, last):
    (mention,) = read(text).mentions
    days = [None if day in (date.min, date.max) else str(day) for day in mention.period.north[0]]
    assert [text[slice(*mention.span)], *days] == [words, first, last]


@pytest.mark.parametrize(
    "text",
    [
        "A 1977 Mustang",
        "soldiers march",
        "soldiers in march formation",
        "you may fall in the spring",
        "a beach in summer",
        "a man in 1920s clothes",
        "a view from 2000 feet",
        "a church built in 1950",
        "the last summer rose",
        "a copy of USA today",
        'a poster, "Summer 2012"',
        "Estd. 1977 Men Red Sandals",
        "on 31 April 2012",
        "INV-2021-05",
        *"march|Soldiers March|May the force be with you|Rose without April|no mar".split("|"),
        *"1920x1080|$2019|2019,95 €|2000 piece puzzle|a man in his 20s|2020年款手机".split("|"),
        *"Christmas|a Christmas tree|a tree after Christmas|クリスマスの飾り|街上周围的人".split("|"),
        "a church built between 1950 and 1960",
        "ein Gipfel in 2000 Metern Höhe",
    ],
)
def test_no_date(text):
    assert meaning(text) == ("", text)


def test_a_month_of_any_year_and_what_is_left():
    found = read("tulips in April with no people")
    assert (found.mentions[0].period.month, found.rest) == (4, "tulips          with no people")
    assert read("all my photos from 2012").rest is None


@pytest.mark.parametrize(
    ("text", "dates", "rest"),
    [
        ("A dog not in 2019", f"not {Y2019}", "A dog"),
        ("except last summer", f"not {LAST_SUMMER}", ""),
        ("In 2019 and 2020", f"{Y2019} | {Y2020}", ""),
        ("after 2019 and before 2022", "2020-01-01.. & ..2021-12-31", ""),
        ("2022", "~2022-01-01..2022-12-31", ""),
        ("horse 2023", f"~{Y2023}", "horse"),
        ("July", "~07-01..07-31", ""),
        ("May", "~05-01..05-31", ""),
        ("December 24", "12-24", ""),
        ("24.12.2023", "2023-12-24", ""),
        ("12/24/2023", "2023-12-24", ""),
        ("05/06/2021", "2021-06-05+2021-05-06", ""),
        ("Christmas Eve 2023", "2023-12-24", ""),
        ("Easter 2023", "2023-04-07..2023-04-10", ""),
        ("on Thanksgiving 2022", "2022-11-24", ""),
        ("since Christmas", "2024-12-24..", ""),
        ("a dog, but not in 2019 or 2020", f"not {Y2019} & not {Y2020}", "a dog"),
        ("a dog that was not taken in 2019", f"not {Y2019}", "a dog"),
        ("no photos from 2019", f"not {Y2019}", ""),
        ("before 2010 or after 2020", "..2009-12-31 | 2021-01-01..", ""),
        ("in July in 2019", f"07-01..07-31 & {Y2019}", ""),
        ("July and August 2020", f"{JULY_2020} | 2020-08-01..2020-08-31", ""),
        ("Christmas Eve 2019 and 2020", "2019-12-24 | 2020-12-24", ""),
        ("from November to February 2020", "2019-11-01..2020-02-29", ""),
        ("snow in early 2020", Y2020, "snow"),
        ("May 3-5, 2021", "2021-05-03..2021-05-05", ""),
        ("beach (2019-21)", f"~{FROM_2019_TO_2021}", "beach"),
        ("a dog and a cat Juli 2020", JULY_2020, "a dog and a cat"),
        ("Juli 2020", JULY_2020, ""),
        ("Hund, außer letzten Sommer", f"not {LAST_SUMMER}", "Hund"),
        ("vom 3. bis 5. Mai 2021", "2021-05-03..2021-05-05", ""),
        ("im Mai", "05-01..05-31", ""),
        ("Winter 2019/20", "2019-12-01..2020-02-29", ""),
        ("vor zwei Jahren", Y2023, ""),
        ("Weihnachten 2019", "2019-12-24..2019-12-26", ""),
        ("perro no en 2019", f"not {Y2019}", "perro"),
        ("24 de diciembre de 2023", "2023-12-24", ""),
        ("desde 2019 hasta 2021", FROM_2019_TO_2021, ""),
        ("en los años 90", THE_90S, ""),
        ("un chien l'été dernier", LAST_SUMMER, "un chien"),
        ("sauf en 2019 et 2020", f"not {Y2019} & not {Y2020}", ""),
        ("le 1er mai 2021", "2021-05-01", ""),
        ("nel 2019 e nel 2020", f"{Y2019} | {Y2020}", ""),
        ("cane non dal 2019 al 2021", f"not {FROM_2019_TO_2021}", "cane"),
        ("praia no verão de 2019", "2019-06-01..2019-08-31", "praia"),
        ("não em julho de 2020", f"not {JULY_2020}", ""),
        ("hond niet in 2019", f"not {Y2019}", "hond"),
        ("met Kerst", "12-24..12-26", ""),
        ("в мае 2020 года", "2020-05-01..2020-05-31", ""),
        ("кошка кроме 2019 года", f"not {Y2019}", "кошка"),
        ("с 2019 по 2021 год", FROM_2019_TO_2021, ""),
        ("прошлым летом", LAST_SUMMER, ""),
        ("2020年7月", JULY_2020, ""),
        ("２０２０年７月", JULY_2020, ""),
        ("除了2019年以外的狗", f"not {Y2019}", "狗"),
        ("2020年7月和8月", f"{JULY_2020} | 2020-08-01..2020-08-31", ""),
        ("2023年中秋节", "2023-09-29", ""),
        ("去年の夏の海", LAST_SUMMER, "海"),
        ("2019年から2021年まで", FROM_2019_TO_2021, ""),
        ("2019年ではない犬", f"not {Y2019}", "犬"),
        ("2019年以外の犬", f"not {Y2019}", "犬"),
    ],
)
def test_dates_as_people_type_them(text, dates, rest):
    assert meaning(text) == (dates, rest)


def test_a_season_is_half_a_year_apart_in_the_south():
    (summer,) = read("last summer").mentions
    assert summer.period.south == ((date(2024, 12, 1), date(2025, 2, 28)),)


def test_a_holiday_that_moves_has_its_days_of_each_year():
    (easter,) = read("on Easter Sunday").mentions
    assert {first for first, _ in easter.period.north} > {date(1962, 4, 22), date(2024, 3, 31)}
