import pytest

from crosslens.search.warm_up import warm_up_search
from crosslens_models.dates_and_places.vocabulary import vocabulary
from tests.support.api import metric

pytestmark = pytest.mark.tiny


def test_a_warm_up_loads_the_words_for_dates_and_is_no_users_search(empty):
    context = empty.context
    vocabulary.cache_clear()
    warm_up_search(context.reloader.current(), context.engine, context.settings)
    assert vocabulary.cache_info().currsize == 1
    assert metric(empty, "crosslens_empty_searches_total") == 0
