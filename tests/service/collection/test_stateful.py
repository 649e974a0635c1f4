"""Compares random writes, searches and restarts with a dictionary and brute force."""

import io
import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.ingest import images as uploads
from crosslens.ingest import items
from crosslens.media.images import decode
from crosslens.search.queries import Request, TextQuery
from crosslens.search.schemas import SearchOptions
from crosslens.search.steps import search
from crosslens.settings import Settings
from crosslens_errors import NotFoundError
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.loading import load_bundle
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

QUERY = "red blotches spreading across a wall"  # A sentence uses no region retriever.
names, sizes = st.sampled_from("abcdef"), st.integers(0, 2)


@pytest.fixture
def engine():
    with Engine(Settings()) as opened:
        yield opened


def test_a_collection_behaves_like_a_dictionary(runtime, engine, tmp_path):
    bundle = load_bundle("default", runtime)
    images = bundle.encode_images([decode(io.BytesIO(blotches(seed))).image for seed in range(4)])
    (text,) = bundle.encode_texts([QUERY])
    cosines = [image.vector.astype(float) @ text.vector for image in images]
    scores, runs = bundle.score(images, [text])[:, 0], itertools.count()

    class Machine(RuleBasedStateMachine):
        @initialize(exact_limit=st.sampled_from([2, 100]))
        def open(self, exact_limit):
            folder = tmp_path / str(next(runs))
            self.settings = Settings(data_dir=folder, exact_limit=exact_limit)
            self.collection, self.expected = Collection(self.settings, engine), {}

        def teardown(self):
            if hasattr(self, "collection"):
                self.collection.close()

        @rule(name=names, seed=st.integers(0, 3), size=sizes)
        def put(self, name, seed, size):
            _, is_new = uploads.put_image(
                self.collection,
                engine,
                self.settings,
                io.BytesIO(blotches(seed)),
                "x",
                image_id=name,
                metadata={"size": size},
            )
            assert is_new == (name not in self.expected)
            self.expected[name] = seed, size

        @rule(name=names)
        def delete(self, name):
            if self.expected.pop(name, None):
                items.delete(self.collection, ImageItem, name)
            else:
                with pytest.raises(NotFoundError):
                    items.delete(self.collection, ImageItem, name)

        @rule()
        def maintain(self):
            self.collection.maintain_prefilters()

        @rule()
        def restart(self):
            self.collection.close()
            self.collection = Collection(self.settings, engine)

        @rule(
            least=sizes, candidates=st.integers(1, 7), offset=st.integers(0, 2), k=st.integers(1, 7)
        )
        def search(self, least, candidates, offset, k):
            kept = {name: seed for name, (seed, size) in self.expected.items() if size >= least}
            order = sorted(kept, key=lambda name: (-cosines[kept[name]], name))
            reranked = sorted(order[:candidates], key=lambda name: (-scores[kept[name]], name))
            where = {"metadata.size": {"$gte": least}} if least else None

            def found(**page):
                request = Request(
                    TextQuery(QUERY), SearchOptions(candidates=candidates, **page), where
                )
                return search(request, self.collection, engine, self.settings).results

            whole = found(k=100)
            assert [hit.id for hit in whole if hit.reranked] == reranked
            assert [hit.id for hit in whole if not hit.reranked] == order[candidates:]
            assert found(offset=offset, k=k) == whole[offset : offset + k]

        @invariant()
        def every_image_and_file_is_there_and_no_other(self):
            self.search(least=0, candidates=3, offset=0, k=7)
            originals = self.collection.originals
            assert {originals.get(key) for key in originals} == {
                blotches(seed) for seed, _ in self.expected.values()
            }

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=25))
