"""Tests which words stand for each other, with the shipped model and a set in place of an index."""

import pytest

from crosslens.search.keywords import TypedWord
from crosslens.search.variants import find_variants
from crosslens.search.word_forms import english_forms
from crosslens_index.catalogue.keywords.words import fold, umlaut_words

SAME = {
    "en": "cactus/cacti mango/mangoes fajita/fajitas child/children",
    "de": "Kind/Kinder Hut/Hüte Fuß/Füße Museum/Museen Bär/Bären Filzgartenstuhl/Filzgartenstühle",
    "es": "camión/camiones luz/luces flor/flores camiseta/camisetas",
    "fr": "cheval/chevaux bateau/bateaux œil/yeux",
    "it": "gatto/gatti scarpa/scarpe lago/laghi uomo/uomini",
    "pt": "cão/cães limão/limões papel/papéis homem/homens",
    "nl": "boom/bomen kat/katten huis/huizen ei/eieren schip/schepen",
    "ru": "собака/собак стул/стулья котёнок/котята человек/люди",
    "ko": "부산/부산에서 고양이/고양이가 꽃/꽃을 친구/친구들과 바다에서/바다를",
    "umlauts": "Jürgen/juergen Mühlbauer/muehlbauer Søren/soeren",
}
DIFFERENT = (
    "Eis/Eisen Reis/Reise Fisch/Fischer rat/rate Rose/Rosa shoe/sho Michael/Michal Meier/Meyer "
    "horse/house Katze/Tatze 종이/종 가을/가 포도/포"
)


def finds(typed, label, bundle):
    word, words = TypedWord(fold(typed), typed, False, True), {fold(label), *umlaut_words(label)}
    variants = find_variants([word], bundle, words.intersection).of_word[word.folded]
    return fold(label) in variants or (fold(label),) in english_forms((word.folded,))


@pytest.mark.parametrize("language", SAME)
def test_each_form_finds_the_other(language, default_bundle, monkeypatch):
    monkeypatch.setattr("crosslens.search.variants._MAX_TYPOS", 0)
    pairs = [pair.split("/")[::step] for pair in SAME[language].split() for step in (1, -1)]
    assert [pair for pair in pairs if not finds(*pair, default_bundle)] == []


def test_words_that_only_look_alike_stay_apart(default_bundle):
    pairs = [pair.split("/")[::step] for pair in DIFFERENT.split() for step in (1, -1)]
    assert [pair for pair in pairs if finds(*pair, default_bundle)] == []


@pytest.mark.parametrize(
    "pair", ["runing/running", "sandlas/sandal", "Qillmere/Quillmere", "квитанцыя/квитанция"]
)
def test_a_slip_is_corrected(pair, default_bundle):
    assert finds(*pair.split("/"), default_bundle)


@pytest.mark.parametrize(("typed", "is_searched"), [("Fahrrad", False), ("Fahrrda", True)])
def test_a_word_of_a_glossary_costs_no_search_for_slips(typed, is_searched, default_bundle):
    asked, word = set(), TypedWord(fold(typed), typed, False, True)
    find_variants([word], default_bundle, lambda words: asked.update(words) or set())
    assert (f"x{word.folded}" in asked) == is_searched
