import numpy as np
import pytest

from crosslens_index.catalogue.filters import compile_filter, passing_views
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.prefilters import filtered
from crosslens_index.prefilters.exact import ExactIndex
from tests.support.catalogues import open_storage, put


@pytest.mark.parametrize(
    ("every", "most_tested"), [(1, 10), (3, 25), (9, 80), (20, 10), (40, 10), (999, 10)]
)
def test_a_filter_is_tested_only_as_deep_as_it_needs(
    tmp_path, opened, monkeypatch, every, most_tested
):
    storage, index, tested = open_storage(opened, data_dir=tmp_path), ExactIndex(), []
    with storage.write() as writer:
        for pk in range(1, 121):
            metadata = {"passes": pk % every == 0}
            put(writer, ImageItem(id=f"{pk}", sha256=f"{pk}", name="", metadata=metadata), [1.0])
            index.apply([(pk, np.array([1 / pk]))])

    def spy(reader, where, keys):
        tested.extend(keys)
        return passing_views(reader, where, keys)

    monkeypatch.setattr(filtered, "passing_views", spy)
    with storage.read() as reader:
        where = compile_filter({"metadata.passes": True}, "images")
        keys, _ = filtered.FilteredSearch(reader, where).search(index, np.ones(1), 5)
    assert keys.tolist() == list(range(every, 121, every))[:5]
    assert len(set(tested)) == len(tested) <= most_tested
