"""Tests what training learns from a WordNet. This one is model-written, in the real format."""

import pytest

from crosslens_models.data.wordnet import WordNet
from crosslens_models.language.lexicon import Usage
from crosslens_models.training.names import lexicon_entries
from crosslens_models.training.relatives import Relatives

# Each synset has its lemmas, its lexicographer's file and the row of its hypernym.
SYNSETS = [
    ("animal", 3, None),
    ("horse", 5, 0),
    ("pony", 5, 1),
    ("dog hound", 5, 0),
    ("sea_horse", 5, 0),
    ("race_horse", 5, 1),
    ("rider", 18, None),
]


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    folder, data, index = tmp_path_factory.mktemp("wordnet"), ["  1 The licence."], []
    for key, (lemmas, category, wider) in enumerate(SYNSETS):
        words = [f"{lemma} 0" for lemma in lemmas.split()]
        pointers = "000" if wider is None else f"001 @ {wider:08} n 0000"
        data.append(f"{key:08} {category:02} n {len(words):02x} {' '.join(words)} {pointers} | A.")
        index += [f"{lemma} n 1 0 1 0 {key:08}" for lemma in lemmas.split()]
    files = {"data.noun": data, "index.noun": index, "index.adj": ["fluffy a 1 0 1 0 1"]}
    for name, lines in (dict.fromkeys(["index.verb", "index.adv", "noun.exc"], ()) | files).items():
        (folder / name).write_text("\n".join(lines))
    return WordNet(folder)


def test_synonyms_and_wider_and_narrower_words_are_related(wordnet):
    relatives = Relatives(wordnet, "animal,horse,pony,dog,hound,sea horse,toy horse".split(","))
    assert relatives.related("horses") == {"animal", "horse", "pony", "toy horse"}
    assert relatives.related("dog") == {"animal", "dog", "hound"}
    assert relatives.implied("pony") == {"pony", "horse", "animal"}
    assert "horse" not in relatives.implied("sea horse")
    assert relatives.is_person("riders") and not relatives.is_person("horse")


def test_the_lexicon_knows_idioms_adjectives_and_names(wordnet):
    entries = lexicon_entries(wordnet, ["Horse"], ["a fluffy dog"])
    assert Usage.IDIOM in entries["sea horse"] and Usage.IDIOM not in entries["race horse"]
    assert Usage.ADJECTIVE in entries["fluffy"] and Usage.THING in entries["horse"]
    assert Usage.GIVEN_NAME in entries["hannah"] and Usage.THING not in entries["hannah"]
