"""Makes unusual pictures and texts, on which low precision fails first."""

import random
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

_WORDS = """see you at the station on Friday invoice total 12.50 thanks meeting notes recipe flour
    milk eggs settings battery delivered order number ZK-7713 tomorrow please call me""".split()
_FOREIGN = (
    "一只在沙滩上奔跑的狗", "赤いバスと青い帽子", "눈 덮인 산 위의 작은 집",
    "قطة صغيرة تنام على الأريكة",
    "Два ребёнка играют в парке", "बाज़ार में फल बेचती एक महिला", "ช้างกำลังอาบน้ำในแม่น้ำ",
    "Ein Straßenbahnwagen im Schnee", "Ένα λευκό σπίτι δίπλα στη θάλασσα", "ילד רוכב על אופניים",
    "Một người đàn ông đội nón lá", "Mwanamke anapika jikoni",
)  # fmt: skip
_ODD = "?", "a", "😀 🐕 🚌", "ZK-7713", "12.50 €", "!!! ... ---", "the " * 70, "<eos>", "x" * 500


def _colour(rng: random.Random) -> str:
    return f"#{rng.getrandbits(24):06x}"


def _line(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, k=words))


def _screenshot(rng: random.Random) -> Image.Image:
    paper, ink = rng.choice([("white", "black"), ("#ece5dd", "black"), ("#111", "white")])
    image, font = Image.new("RGB", (540, 1170), paper), ImageFont.load_default(22)
    draw, bubble = ImageDraw.Draw(image), _colour(rng)
    draw.rectangle((0, 0, 540, 90), _colour(rng))
    for top in range(120, rng.randrange(300, 1100), 85):
        left = rng.choice([20, 180])
        draw.rounded_rectangle(
            (left, top, left + 340, top + 60), 16, bubble if left > 20 else "#999"
        )
        draw.text((left + 14, top + 18), _line(rng, 3), ink, font)
    return image


def _document(rng: random.Random) -> Image.Image:
    image, size = Image.new("RGB", (850, 1100), "white"), rng.randrange(12, 30)
    text = "\n".join(_line(rng, 220 // size) for _ in range(rng.randrange(1, 900 // size)))
    ImageDraw.Draw(image).text((70, 70), text, "black", ImageFont.load_default(size))
    return image


def _drawing(rng: random.Random) -> Image.Image:
    image = Image.new("RGB", (600, 450), rng.choice(["white", _colour(rng)]))
    for _ in range(rng.randint(1, 6)):
        place = rng.randrange(600), rng.randrange(450), rng.randrange(10, 150)
        fill = rng.choice([None, _colour(rng)])
        ImageDraw.Draw(image).regular_polygon(place, rng.choice([3, 4, 60]), 0, fill, "black", 3)
    return image


def _flat(rng: random.Random) -> Image.Image:
    image = Image.new("RGB", (448, 448), rng.choice(["white", "black", "grey", _colour(rng)]))
    gradient = Image.linear_gradient("L").resize((448, 448)).convert("RGB")
    return image if rng.random() < 0.6 else Image.blend(image, gradient, rng.random())


def _noise(rng: random.Random) -> Image.Image:
    highest = rng.choice([4, 30, 256])
    numbers = np.random.default_rng(rng.getrandbits(32))
    return Image.fromarray(numbers.integers(highest, size=(448, 448, 3), dtype=np.uint8))


def hard_pictures(photos: Sequence[Image.Image], count: int) -> dict[str, list[Image.Image]]:
    """Return `count` pictures of each kind. The dark ones are made from `photos`."""

    def dark(rng: random.Random) -> Image.Image:
        return ImageEnhance.Brightness(rng.choice(photos)).enhance(rng.uniform(0.01, 0.2))

    kinds: dict[str, Callable[[random.Random], Image.Image]] = {
        "screenshots": _screenshot,
        "documents": _document,
        "drawings": _drawing,
        "dark": dark,
        "flat": _flat,
        "noise": _noise,
    }
    return {kind: [make(random.Random(n)) for n in range(count)] for kind, make in kinds.items()}


def hard_texts(captions: Sequence[str], count: int) -> dict[str, list[str]]:
    rng = random.Random(0)
    return {
        "long": [" ".join(rng.choices(captions, k=rng.randint(4, 12))) for _ in range(count)],
        "foreign": [*_FOREIGN, *(" ".join(rng.sample(_FOREIGN, 3)) for _ in range(count))],
        "odd": [*_ODD, *(_line(rng, rng.randint(1, 4)) for _ in range(count))],
    }
