import os

import numpy as np
import pytest
import torch

from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.encodings import Detections
from crosslens_models.loading import load_bundle
from tests.support.api import cli
from tests.support.scan_reference import WORDS, checkpoint_score, make_checkpoint, write_vocabulary

TEXTS = {
    "A red Cat isn't a dog.": "a red cat is n't a dog .".split(),
    'A man\'s "red" t-shirt. A zebra, É': "a man 's `` red '' t-shirt . a zebra , É".split(),
    "cat": ["cat"],
}


def run_import(folder, checkpoints, vocabularies=(WORDS,), status=0, **saving):
    paths = [folder / f"{n}.pth.tar" for n in range(len(checkpoints))]
    for checkpoint, path in zip(checkpoints, paths, strict=True):
        torch.save(checkpoint, path, **saving)
    flags = [
        f"--vocab={write_vocabulary(folder / f'{n}.json', words)}"
        for n, words in enumerate(vocabularies)
    ]
    return cli("import-scan", *paths, *flags, "--out", folder / "bundle", status=status).output


def assert_scores(folder, checkpoints, vocabularies=(WORDS,)):
    features = np.random.default_rng(0).random((2, 36, 24), np.float32) * 2
    bundle = load_bundle(folder / "bundle", choose_runtime("cpu"))
    images = bundle.encode_detections([Detections(features=regions) for regions in features])
    members = list(zip(checkpoints, vocabularies, strict=True))
    expected = [
        [
            np.mean([checkpoint_score(c, regions, tokens, v) for c, v in members])
            for tokens in TEXTS.values()
        ]
        for regions in features
    ]
    scores = bundle.score(images, bundle.encode_texts(list(TEXTS)))
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("direction", ["t2i", "i2t"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"agg_func": name} for name in ("Mean", "Max", "Sum")),
        *({"raw_feature_norm": name} for name in ("l2norm", "clipped", "no_norm", "softmax")),
        {"bi_gru": False},
        {"num_layers": 2},
        {"no_imgnorm": True},
        {"no_txtnorm": True},
        {"precomp_enc_type": "weight_norm"},
        {"lambda_softmax": 4.0, "lambda_lse": 20.0},
    ],
    ids=str,
)
def test_an_import_scores_as_the_authors_code(tmp_path, direction, options):
    checkpoints = [make_checkpoint(cross_attn=direction, **options)]
    run_import(tmp_path, checkpoints)
    assert_scores(tmp_path, checkpoints)


def test_two_old_style_files_make_an_ensemble(tmp_path):
    checkpoints = [make_checkpoint(1), make_checkpoint(2, cross_attn="i2t", embed_size=12)]
    vocabularies = WORDS, WORDS[:4] + WORDS[:3:-1]
    run_import(tmp_path, checkpoints, vocabularies, _use_new_zipfile_serialization=False)
    assert_scores(tmp_path, checkpoints, vocabularies)


def test_a_checkpoint_that_would_run_code_is_refused(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert "mkdir" in run_import(tmp_path, [{**make_checkpoint(), "epoch": Trap()}], status=1)
    assert not (tmp_path / "ran").exists()


def test_mismatches_are_named(tmp_path):
    assert "vocabulary has 16" in run_import(tmp_path, [make_checkpoint()], [WORDS[:-1]], status=1)
    assert "l1norm" in run_import(tmp_path, [make_checkpoint(raw_feature_norm="l1norm")], status=1)
    checkpoint = make_checkpoint()
    del checkpoint["model"][1]["rnn.bias_hh_l0"]
    assert "1 missing (rnn.bias_hh_l0)" in run_import(tmp_path, [checkpoint], status=1)
