"""Tests the truths and the figures of the rows on any word, and then the command."""

import numpy as np
import pytest

from crosslens.evaluation import any_word, cases
from crosslens.evaluation.mentions import Mentions, word_lists
from crosslens_models.data.objects import LabelledBox, objects_in
from crosslens_models.data.stuff import StuffLabel
from crosslens_models.data.subjects import is_held_out_name
from tests.support.api import cli, cli_json
from tests.support.photos import photo


def truths(found):
    """Give each query's photos by number, for each of its arrays."""
    return {query: [np.flatnonzero(a).tolist() for a in arrays] for query, *arrays in found}


def boxed(*classes_of_photos):
    names = list(map(str, range(len(classes_of_photos))))
    pairs = zip(names, classes_of_photos, strict=True)
    boxes = [LabelledBox(n, name, (0, 0, 1, 1)) for n, shown in pairs for name in shown.split()]
    return objects_in(names, boxes)


def test_a_noun_is_right_where_two_captions_name_it():
    mentions = Mentions(
        [
            ["A plate by a fence.", "Two PLATES and a fence."],
            ["A plate near a fence, on a table.", "A table, a fence and a plate"],
            ["A plate and a plate.", "Lunch."],
            ["A dish on a table.", "A table."],
            ["A batter at home plate.", "He slides to home plate."],
            ["A dog.", "A dog."],
        ]
    )
    assert truths(cases.noun_cases(mentions, ())) == {"plate": [[0, 1], [5]]}
    assert list(truths(cases.noun_cases(mentions, (), held_out=False))) == ["fence"]
    assert cases.noun_cases(mentions, cases.taught_words(["plate"])) == []
    assert Mentions([["A water bottle.", "Water, bottles."]], ["bottle"]).count("water") == [1]


def test_two_nouns_in_three_are_held_out_and_none_is_a_synonym_of_a_class():
    lists = word_lists()
    nouns = [entry.name for entry in lists["nouns"]]
    assert np.mean(list(map(is_held_out_name, nouns))) == pytest.approx(2 / 3, abs=0.07)
    assert cases.taught_words(entry.name for entry in lists["synonyms"]).isdisjoint(nouns)


def test_absent_subjects_are_those_that_nothing_may_name():
    mentions = Mentions([["Two wolves and a rhino chase Priya's rockinghorse."]])
    even, odd, both = (
        {query for kind in cases.absent_subjects(mentions, ["igloo"], h).values() for query in kind}
        for h in ("even", "odd", None)
    )
    listed = {entry.name for kind in cases.ABSENT_KINDS for entry in word_lists()[kind]}
    assert listed - both == {"wolf", "rhinoceros", "Priya", "rocking horse", "igloo"}
    assert (even | odd, even & odd) == (both, set())


def test_stuff_counts_only_plain_untaught_names_and_labelled_photos():
    shown = ["wood door-stuff table sky-other"] * 2 + ["floor-wood", "sky-other", ""]
    labels = [StuffLabel(str(n), name) for n, names in enumerate(shown) for name in names.split()]
    found = cases.stuff_cases(list("01234"), labels, cases.taught_words(["dining table"]))
    assert truths(found) == {"door": [[0, 1], [2, 3]], "wood": [[0, 1], [3]]}


def test_a_colour_belongs_to_its_noun():
    captions = [
        ["A red double decker bus.", "Red buses."],
        ["A red and white bus."],
        ["A blue bus."],
        ["A blue bus and a red car."],
        ["A red sign on a bus."],
        ["A red car."],
        ["A bus stop."],
    ]
    objects = boxed("bus", "bus", "bus", "bus car", "bus", "car", "")
    found = truths(cases.colour_cases(Mentions(captions, objects.classes), objects))
    assert found == {
        "a red bus": [[0], [2], [5]],
        "a blue bus": [[2, 3], [0, 1], [5]],
        "a red car": [[3, 5], [], [0, 1, 2, 4, 6]],
    }


def test_a_scene_with_a_person_is_wrong():
    captions = [["A kitchen."] * 2] * 3 + [["A kitchen.", "A sink."], ["A dog."]]
    found = cases.no_people_cases(Mentions(captions), boxed("", "", "person", "", ""))
    assert truths(found) == {"a kitchen with no people": [[0, 1], [2, 4]]}


def test_figures_leave_out_the_photos_that_do_not_count():
    right, wrong, other = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 0]], bool)
    matched, case = np.array([[1, 0, 1, 1, 1]], bool), cases.Case("a", right, wrong)
    matches = any_word.summarise_matches([case], matched)
    assert (matches["recall"], matches["precision"]) == (50, 50)
    assert matches["worst"] == [{"query": "a", "photos": 2, "missed": 1, "false_matches": 1}]
    ranked = any_word.summarise_rankings([case], [np.array([[4, 3, 0, 1, 2], [2, 0, 4, 3, 1]])])
    assert (ranked["prefilter"], ranked["reranked"]) == (100, round(50 * (1 / 2 + 2 / 3), 1))
    colours = any_word.summarise_colours([cases.ColourCase("a", right, other, wrong)], matched)
    assert (colours["lack_the_thing"], colours["other_colour"], colours["recall"]) == (25, 100, 50)
    areas = np.array([0.5, 0.001, np.nan, np.nan, 0.2])
    person = any_word.summarise_person(areas, matched[0], "abcde")
    assert [person[f"with_{k}"] for k in ("none", "one", "one_over_1_percent")] == [0, 66.7, 100]
    assert person["worst"] == {"false_matches": ["c", "d"], "largest_missed": ["b"]}
    absent = any_word.summarise_absent({"plain": ["a"], "name": ["b"]}, matched * [[False], [True]])
    figures = {kind: (row["empty"], row["false_matches"]) for kind, row in absent.items()}
    assert figures == {"all": (50, 2), "plain": (100, 0), "name": (0, 4)}


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Give two folders and the options for their labels. A label calls the cat a person."""
    root, options = tmp_path_factory.mktemp("labelled"), []
    for folder, photos in {
        "one": [("astronaut", "person"), ("coffee", "cup"), ("motorcycle", "motorcycle")],
        "two": [("cat", "person"), ("rocket", None), ("coffee", "cup")],
    }.items():
        (root / folder).mkdir()
        tables = {
            f"{folder}/captions.tsv": (captions := ["image\tcaption"]),
            f"{folder}-objects": (boxes := ["image\tclass\tx1\ty1\tx2\ty2"]),
            f"{folder}-stuff": (stuff := ["image\tclass"]),
        }
        for number, (name, thing) in enumerate(photos):
            (root / folder / (file := f"{folder}{number}.jpg")).write_bytes(photo(name))
            text = {"coffee": "Coffee in a kitchen", "motorcycle": "A red motorbike"}.get(
                name, name
            )
            captions += [f"{file}\t{text}"] * 2
            boxes += [f"{file}\t{thing}\t0\t0\t1\t1"] * bool(thing)
            stuff.append(f"{file}\t{'wood' if name == 'coffee' else 'wall-other'}")
        for name, lines in tables.items():
            (root / name).write_text("\n".join(lines))
        options += [f"--{kind}={root}/{folder}-{kind}" for kind in ("objects", "stuff")]
    return root / "one", root / "two", *options


def test_the_default_model_is_measured_on_two_folders(labelled, feature_cache):
    options = "--only=nouns,colours,person", "--cache-dir", feature_cache
    report = cli_json("evaluate", *labelled, *options)
    rows = report["any_word"]
    assert (report["images"], "text_to_image" in report) == (6, False)
    assert rows.keys() == {"nouns", "colours", "person"}
    assert (rows["nouns"]["queries"], rows["nouns"]["reranked"] > 60) == (2, True)
    assert (rows["colours"]["recall"], rows["colours"]["lack_the_thing"]) == (100, 0)
    assert rows["person"]["with_one"] == 50
    assert rows["person"]["worst"]["largest_missed"] == ["two0.jpg"]


@pytest.mark.tiny
def test_labels_bring_every_row_and_half_applies_to_each_folder(labelled, feature_cache):
    table = cli("evaluate", *labelled, "--cache-dir", feature_cache).stdout
    titles = "image to text; nonsense; untaught nouns, mAP; untaught stuff; a colour and a thing; "
    for title in f'{titles}a scene with no people; "a person"; first 20'.split("; "):
        assert title in table
    options = "--half=even", "--only=text-to-image", "--cache-dir", feature_cache
    report = cli_json("evaluate", *labelled, *options)
    assert report.keys() == {"model", "images", "texts", "hard_negatives", "text_to_image"}
    assert report["images"] == 4


def test_mistaken_options_are_refused(labelled):
    one, two, boxes, stuff, *_ = labelled
    assert "Give its --objects" in cli("evaluate", one, two, boxes, status=1).output
    assert "Two of the folders" in cli("evaluate", one, one, status=1).output
    assert "None of the labels" in cli("evaluate", two, stuff, status=1).output
    assert "Give --objects" in cli("evaluate", one, "--only=person", status=1).output
    assert "'verbs' isn't" in cli("evaluate", one, "--only=nouns,verbs", status=2).output
