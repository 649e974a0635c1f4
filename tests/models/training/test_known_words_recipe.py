"""Tests `--config known-words` on the tiny bundle, whose tower is quick."""

import pytest
import torch

from crosslens_models.loading import load_bundle
from tests.support.api import cli
from tests.support.passes import count_passes


@pytest.mark.tiny
def test_known_words_are_stored_and_copied(tmp_path, runtime, monkeypatch):
    def train(out, *options, status=0):
        places = "--out", tmp_path / out, "--cache-dir", tmp_path / "cache"
        return cli("train", "--config", "known-words", *places, *options, status=status).output

    (tmp_path / "texts.txt").write_text("A dog runs.\n")
    train("known", "--texts", tmp_path / "texts.txt")
    train("copy", "--set", f"copy_from={tmp_path / 'known'}")
    base = load_bundle("default", runtime)
    for name in "known", "copy":
        bundle = load_bundle(tmp_path / name, runtime)
        assert bundle.fingerprints["image"] == base.fingerprints["image"]
        words = bundle.text_encoder
        exact = words.tower.encode(["thing"])[0]
        assert torch.dot(words.known.vector("thing"), exact) > 0.99
        passes = count_passes(bundle, monkeypatch)
        bundle.encode_texts(["the thing", "a quokka"], use="query")
        assert passes == [["quokka"]]

    assert "Give --texts" in train("bad", status=1)
    assert "only from --texts" in train("bad", "--vocabulary", tmp_path / "texts.txt", status=1)
    assert "no vocabulary" in train("bad", "--base", "scan", status=1)
    assert "encodes texts as the base does" in train("bad", "--set=copy_from=fine", status=1)
