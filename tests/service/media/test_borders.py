from benchmarks.understanding.borders import wrong_countries
from crosslens.media.places import place_at


def test_capitals_and_landmarks_near_borders_get_their_country():
    outcomes = [outcome for of_kind in wrong_countries().values() for outcome in of_kind]
    assert outcomes == [None] * 200


def test_central_rome_is_in_rome():
    place = place_at(41.9009, 12.4833)
    assert (place["city"], place["region"], place["country"]) == ("Rome", "Lazio", "Italy")
