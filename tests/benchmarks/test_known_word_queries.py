from collections import Counter

from benchmarks.known_words import known_word_queries


def test_no_query_comes_twice_and_the_kinds_take_turns():
    kinds, queries = zip(*known_word_queries(), strict=True)
    assert len(set(queries)) == len(queries) > 500
    assert set(Counter(kinds[:24]).values()) == {2}
