"""Reads, with Tesseract, the scripts that RapidOCR's model lacks, and finds out which they are.

Each script's model tries the lines that RapidOCR read worst. A script is in the picture if its
model reads one of those with confidence, and better than the others. It then reads all the lines.
"""

import logging
import subprocess
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import regex
from PIL import Image

from crosslens_models import tesseract
from crosslens_models.tesseract import Word

logger = logging.getLogger(__name__)


class _Script(NamedTuple):
    model: str
    package: str  # Debian's and Ubuntu's.
    letter: regex.Pattern[str]
    enough: int  # This many letters, read with confidence, show that a line is in the script.


BUILT_IN = "latin", "chinese", "japanese"
_VIETNAMESE = regex.compile("[\u1ea0-\u1ef9ơưƠƯ]")  # No other language has these letters.
_SCRIPTS = {
    "cyrillic": _Script("Cyrillic", "tesseract-ocr-script-cyrl", regex.compile(r"\p{Cyrl}"), 4),
    "greek": _Script("Greek", "tesseract-ocr-script-grek", regex.compile(r"\p{Grek}"), 4),
    "korean": _Script("Hangul", "tesseract-ocr-script-hang", regex.compile(r"\p{Hang}"), 2),
    "arabic": _Script("Arabic", "tesseract-ocr-script-arab", regex.compile(r"\p{Arab}"), 4),
    "vietnamese": _Script("vie", "tesseract-ocr-vie", _VIETNAMESE, 1),
}
_ACCENTED = regex.compile(r"[\p{Latin}--\p{ASCII}]", regex.VERSION1)
# A word such as MOCKBA looks the same in Latin letters, so models take it for Latin.
_LOOKALIKES = {
    "cyrillic": dict(zip("ABCEHKMOPTXYaceopxy", "АВСЕНКМОРТХУасеорху", strict=True)),
    "greek": dict(zip("ABEHIKMNOPTXYZ", "ΑΒΕΗΙΚΜΝΟΡΤΧΥΖ", strict=True)),
}
# The Cyrillic model may read "you" as three of its own letters, and be sure of them.
_AS_LATIN = str.maketrans("гикптьһѕіјҮ", "ruknmbhsijY") | str.maketrans(
    {letter: latin for latin, letter in _LOOKALIKES["cyrillic"].items()}
)
_SURE, _LIKELY, _TRIED_LINES = 0.85, 0.25, 16


class Cutout(NamedTuple):
    """A line, with what RapidOCR made of it."""

    image: Image.Image
    text: str
    doubt: float  # Roughly, how many letters it left out or was unsure of.


@cache
def _models() -> dict[str, str]:
    """Return the name that Tesseract has for each installed script's model."""
    try:
        # Some systems keep the scripts' models in a subfolder, which is then part of the name.
        names = {regex.split(r"[/\\]", name)[-1]: name for name in tesseract.installed_models()}
    except (OSError, subprocess.SubprocessError) as error:
        logger.warning("Tesseract doesn't run, so its scripts aren't read: %s", error)
        return {}
    models = {name: names[one.model] for name, one in _SCRIPTS.items() if one.model in names}
    if "cyrillic" in models and "eng" in names:
        models["cyrillic"] += "+eng"  # It alone has no Latin letters, and takes them for its own.
    return models


def extra_scripts(wanted: Sequence[str] = ()) -> list[str]:
    """Return the scripts that Tesseract is to read. By default, those are all that it can."""
    if not (names := [name.lower() for name in wanted]):
        return list(_models())
    known = *BUILT_IN, *_SCRIPTS
    if unknown := [name for name in names if name not in known]:
        raise ValueError(f"{unknown[0]!r} can't be read. The scripts are {', '.join(known)}")
    extra = [name for name in _SCRIPTS if name in names]
    if missing := [name for name in extra if name not in _models()]:
        models = " and ".join(_SCRIPTS[name].model for name in missing)
        packages = " ".join(_SCRIPTS[name].package for name in missing)
        raise ValueError(
            f"reading {' and '.join(missing)} needs the program tesseract with its data for "
            f"{models}. On Debian or Ubuntu, run `apt install tesseract-ocr {packages}`"
        )
    return extra


def has_script(text: str, scripts: Collection[str]) -> bool:
    return any(script.letter.search(text) for name, script in _SCRIPTS.items() if name in scripts)


def _respelt(text: str, script: str) -> str:
    """Return the text with the script's letters in each word that looks the same in them."""
    letters = _LOOKALIKES.get(script, {})

    def respell(word: regex.Match[str]) -> str:
        return "".join(map(letters.__getitem__, word[0])) if {*word[0]} <= {*letters} else word[0]

    return regex.sub(r"\w+", respell, text)


class _Attempt(NamedTuple):
    """What one script's model read in one line."""

    script: str
    words: list[Word]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def confidence(self) -> float:
        """It is 0 for a line with none of the script's letters."""
        if not has_script(self.text, [self.script]):
            return 0
        return fmean(word.confidence for word in self.words for _ in word.text)

    def is_sure(self, line: Cutout) -> bool:
        """Return whether it is sure of enough letters, in words that RapidOCR didn't read."""
        if not self.words:
            return False
        script = _SCRIPTS[self.script]
        sure = (text for text, value in self.words if value >= _SURE)
        new = (text for text in sure if text.translate(_AS_LATIN) not in line.text)
        return len(script.letter.findall("".join(new))) >= script.enough


class _Search:
    """The attempts at one picture's lines, which are known by their numbers."""

    def __init__(self, lines: Sequence[Cutout], scripts: Sequence[str]) -> None:
        self.lines, self.working, self.found = lines, list(scripts), list[str]()
        self._attempts: list[dict[str, _Attempt]] = [{} for _ in lines]

    def read(self, script: str, numbers: Sequence[int], raw: bool = True) -> dict[int, _Attempt]:
        if not numbers or script not in self.working:
            return {}
        images = [self.lines[n].image for n in numbers]
        try:
            results = tesseract.read_lines(_models()[script], images, raw=raw)
        except (OSError, subprocess.SubprocessError) as error:
            logger.warning("Tesseract failed to read %s: %s", script, error)
            self.working.remove(script)
            return {}
        return {n: _Attempt(script, words) for n, words in zip(numbers, results, strict=True)}

    def attempt(self, script: str, numbers: Iterable[int]) -> None:
        untried = [n for n in numbers if script not in self._attempts[n]]
        for n, attempt in self.read(script, untried).items():
            self._attempts[n][script] = attempt

    def best(self, n: int, scripts: Collection[str]) -> _Attempt:
        attempts = (one for one in self._attempts[n].values() if one.script in scripts)
        # Sure words come first, since a model's confidence suffers from a line's other scripts.
        return max(
            attempts,
            key=lambda one: (one.is_sure(self.lines[n]), one.confidence),
            default=_Attempt("", []),
        )

    def find_scripts(self) -> None:
        lines = self.lines
        left = [n for n, line in enumerate(lines) if line.doubt]
        left.sort(key=lambda n: -lines[n].doubt)
        # RapidOCR reads some of Vietnamese's accented letters, so it would have shown one.
        has_accents = any(_ACCENTED.search(line.text) for line in lines)
        likely = [script for script in self.working if has_accents or script != "vietnamese"]
        while tried := left[:_TRIED_LINES]:
            for script in likely:
                self.attempt(script, tried)
            sure = {one.script for n in tried if (one := self.best(n, likely)).is_sure(lines[n])}
            if not (new := sorted(sure.difference(self.found))):
                return
            self.found += new
            for script in new:
                self.attempt(script, range(len(lines)))
            left = [n for n in left[_TRIED_LINES:] if self.best(n, self.found).confidence < _SURE]

    def kept(self, n: int) -> list[_Attempt]:
        """Return the line's attempts that are sure of some words, or else its best one."""
        line, best = self.lines[n], self.best(n, self.found)
        if not line.doubt:
            is_same = best.text.translate(_AS_LATIN) == line.text
            return [best] if best.confidence >= _SURE and not is_same else []
        attempts = (self.best(n, [script]) for script in self.found)
        sure = [one for one in attempts if one.is_sure(line)]
        return sure or ([best] if best.confidence >= _LIKELY else [])


def read_scripts(
    lines: Sequence[Cutout], scripts: Sequence[str]
) -> tuple[list[list[str]], list[str]]:
    """Return each line's texts in these scripts, and the scripts whose models didn't fail."""
    (search := _Search(lines, scripts)).find_scripts()
    kept = [search.kept(n) for n in range(len(lines))]
    for script in search.found:
        # A line with an unsure word is read in another way too, and a search finds either.
        unsure = [
            n
            for n, line in enumerate(lines)
            if line.doubt and (best := search.best(n, search.found)).script == script
            if any(word.confidence < _SURE for word in best.words)
        ]
        for n, second in search.read(script, unsure, raw=False).items():
            if second.confidence >= _LIKELY:
                kept[n].append(second)
    texts = [[_respelt(one.text, one.script) for one in attempts] for attempts in kept]
    for line, of_line in zip(lines, texts, strict=True):
        if not of_line:
            respelt = {_respelt(line.text, script) for script in search.found} - {line.text}
            of_line += sorted(text for text in respelt if not regex.search(r"\p{Latin}", text))
    return [list(dict.fromkeys(of_line)) for of_line in texts], search.working
