"""Draws screenshots in several scripts, each with a rare word.

It needs Debian's fonts-dejavu-core, fonts-liberation, fonts-noto-core, fonts-nanum,
fonts-unfonts-core and fonts-wqy-microhei, and a Pillow that shapes text with Raqm.
"""

import random
import zlib
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import regex
from babel import Locale
from faker import Faker
from PIL import Image, ImageDraw, ImageFont

_WESTERN = "NotoSans-Regular DejaVuSans LiberationSans-Regular NotoSerif-Regular NotoSans-Bold"
_KOREAN = "NanumGothic NanumBarunGothic NanumSquareR UnDotum NanumMyeongjo NanumGothicBold"
_ARABIC = "NotoSansArabic-Regular NotoNaskhArabic-Regular DejaVuSans NotoSansArabic-Bold"
# Each script has its languages and its fonts.
SCRIPTS = {
    "cyrillic": ("ru_RU ru_RU uk_UA", _WESTERN),
    "greek": ("el_GR", _WESTERN),
    "korean": ("ko_KR", _KOREAN),
    "arabic": ("ar_AA ar_AA fa_IR", _ARABIC),
    "vietnamese": ("vi_VN", _WESTERN.replace("LiberationSans-Regular", "DejaVuSerif")),
    "latin": ("de_DE fr_FR pl_PL tr_TR", _WESTERN),
    "chinese": ("zh_CN", "wqy-microhei"),
    "japanese": ("ja_JP", "wqy-microhei"),
}
# Each kind has a picture size, and the least and the greatest font size.
_SHAPES = ((750, 1334), 26, 36), ((1024, 640), 14, 20)
_THEMES = ("#fff", "#111"), ("#1c1c1e", "#ddd"), ("#e7f0fa", "#345"), ("#2b5278", "#fff")


class Screenshot(NamedTuple):
    image: Image.Image
    word: str
    lines: list[str]
    font: str


def _rare_words(fake: Faker, locale: str, half: int) -> list[str]:
    """Return surnames, and the names of far towns and languages. No word is in both halves."""
    names = Locale.parse(locale.split("_")[0])
    towns = [zone.get("city", "") for zone in names.time_zones.values()]
    kinds = [fake.last_name() for _ in range(200)], towns, names.languages.values()
    words = {word for kind in kinds for name in kind for word in name.split()}
    shortest = 3 if locale in ("ko_KR", "vi_VN", "zh_CN", "ja_JP") else 5
    return sorted(
        word
        for word in words
        if regex.fullmatch(rf"\p{{L}}{{{shortest},14}}", word) and not word.isascii()
        if zlib.crc32(word.encode()) % 2 == half
    )


def screenshots(script: str, half: int) -> Iterator[Screenshot]:
    """Draw screenshots without end. Half 0 is for choosing settings, and half 1 for reporting."""
    rng, (locales, fonts) = random.Random(f"{script} {half}"), map(str.split, SCRIPTS[script])
    fakers = {locale: Faker(locale) for locale in locales}
    for fake in fakers.values():
        fake.seed_instance(half)
    rare = {locale: _rare_words(fake, locale, half) for locale, fake in fakers.items()}
    used = set[str]()
    for locale in cycle(locales):
        used.add(word := rng.choice([word for word in rare[locale] if word not in used]))
        phrases = [fakers[locale].job().split()[:3] for _ in range(rng.randint(3, 7))]
        phrases[0] = phrases[0][: rng.randrange(3)]
        phrases[0].insert(rng.randint(0, len(phrases[0])), word)
        phrases[1].append(str(rng.randrange(10, 10_000)))
        lines = [" ".join(phrase) for phrase in rng.sample(phrases, len(phrases))]
        (size, *letters), (ground, ink) = rng.choice(_SHAPES), rng.choice(_THEMES)
        name, height = rng.choice(fonts), rng.randint(*letters)
        font = ImageFont.truetype(name, height, layout_engine=ImageFont.Layout.RAQM)
        draw = ImageDraw.Draw(image := Image.new("RGB", size, ground))
        draw.text((20, 10), "9:41   Telegram", ink, ImageFont.truetype("DejaVuSans.ttf", height))
        x, anchor = (size[0] - 30, "ra") if script == "arabic" else (30, "la")
        top, step = rng.randrange(80, 200), height * rng.uniform(1.6, 2.6)
        for row, line in enumerate(lines):
            draw.text((x, top + round(row * step)), line, ink, font, anchor)
        yield Screenshot(image, word, lines, f"{name} {height}")
