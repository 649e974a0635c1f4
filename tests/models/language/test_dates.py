from datetime import date

import pytest

from crosslens_models.language.dates import blank_spans, find_period

TODAY = date(2025, 7, 16)  # A Wednesday.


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
    period = find_period(text, TODAY)
    days = [day and day.isoformat() for day in (period.first, period.last)]
    assert [text[slice(*period.span)], *days] == [words, first, last]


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
    ],
)
def test_no_date(text):
    assert find_period(text, TODAY) is None


def test_a_month_of_any_year_and_what_is_left():
    period = find_period(text := "tulips in April with no people", TODAY)
    assert (period.month, blank_spans(text, [period.span])) == (4, "tulips          with no people")
    text = "all my photos from 2012"
    assert blank_spans(text, [find_period(text, TODAY).span]) is None
