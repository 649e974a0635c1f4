"""SCAN one pair and one vector at a time, in NumPy, and checkpoints as its authors' code saves."""

import argparse
import json

import numpy as np
import torch

WORDS = "<pad> <start> <end> <unk> a cat dog red is n't 's man t-shirt . , `` ''".split()


def unit(vector):
    return vector / (np.linalg.norm(vector) + 1e-8)


def softmax(values):
    powers = np.exp(values - values.max())
    return powers / powers.sum()


def loop_score(regions, words, direction, pooling, normalisation, lambda_softmax, lambda_lse):
    queries, context = (words, regions) if direction == "t2i" else (regions, words)
    rows = []
    for item in context:
        row = np.array([item @ query for query in queries])
        if normalisation == "published":
            row = np.maximum(row, 0)
        if normalisation.startswith("clipped"):
            row = np.where(row > 0, row, 0.1 * row)
        if normalisation == "published" or normalisation.endswith("l2norm"):
            row = unit(row)
        rows.append(softmax(row) if normalisation == "softmax" else row)
    cosines, attention = [], [softmax(lambda_softmax * column) for column in np.array(rows).T]
    for query, weights in zip(queries, attention, strict=True):
        attended = sum(weight * item for weight, item in zip(weights, context, strict=True))
        cosines.append(
            query @ attended / max(np.linalg.norm(query) * np.linalg.norm(attended), 1e-8)
        )
    lse = np.log(np.exp(lambda_lse * np.array(cosines)).sum()) / lambda_lse
    scores = {"avg": np.mean(cosines), "max": max(cosines), "sum": sum(cosines), "lse": lse}
    return scores[pooling], np.array(attention)


def write_vocabulary(path, words=WORDS):
    numbers = {word: n for n, word in enumerate(words)}
    names = {str(n): word for word, n in numbers.items()}
    path.write_text(json.dumps({"word2idx": numbers, "idx2word": names, "idx": len(words)}))
    return path


def make_checkpoint(seed=0, **options):
    sizes = {"img_dim": 24, "embed_size": 16, "word_dim": 8, "num_layers": 1, "bi_gru": True}
    flags = {"no_imgnorm": False, "no_txtnorm": False, "precomp_enc_type": "basic"}
    form = {"cross_attn": "t2i", "raw_feature_norm": "clipped_l2norm", "agg_func": "LogSumExp"}
    opt = argparse.Namespace(
        **sizes | flags | form | {"lambda_softmax": 9.0, "lambda_lse": 6.0} | options
    )
    torch.manual_seed(seed)
    weight = torch.randn(opt.embed_size, opt.img_dim) / opt.img_dim**0.5
    image = {"fc.weight": weight}
    if opt.precomp_enc_type == "weight_norm":
        image = {"fc.weight_v": weight, "fc.weight_g": torch.tensor([3.0])}
    image["fc.bias"] = torch.randn(opt.embed_size) / 4
    gru = torch.nn.GRU(opt.word_dim, opt.embed_size, opt.num_layers, bidirectional=opt.bi_gru)
    text = {f"rnn.{name}": tensor for name, tensor in gru.state_dict().items()}
    text["embed.weight"] = torch.randn(len(WORDS), opt.word_dim)
    return {
        "epoch": 3,
        "best_rsum": np.float64(400),
        "Eiters": 9,
        "opt": opt,
        "model": [image, text],
    }


def _gru(inputs, weights, suffix):
    state, states = np.zeros(weights[f"rnn.weight_hh{suffix}"].shape[1]), []
    for item in inputs:
        new = np.split(
            weights[f"rnn.weight_ih{suffix}"] @ item + weights[f"rnn.bias_ih{suffix}"], 3
        )
        old = np.split(
            weights[f"rnn.weight_hh{suffix}"] @ state + weights[f"rnn.bias_hh{suffix}"], 3
        )
        reset, keep = (1 / (1 + np.exp(-new[gate] - old[gate])) for gate in (0, 1))
        state = (1 - keep) * np.tanh(new[2] + reset * old[2]) + keep * state
        states.append(state)
    return np.array(states)


def checkpoint_score(checkpoint, features, tokens, vocabulary=WORDS):
    opt = checkpoint["opt"]
    image, text = (
        {k: v.double().numpy() for k, v in state.items()} for state in checkpoint["model"]
    )
    weight = image.get("fc.weight")
    if weight is None:
        weight = image["fc.weight_g"] * image["fc.weight_v"] / np.linalg.norm(image["fc.weight_v"])
    regions = [weight @ region + image["fc.bias"] for region in features]
    wrapped = ["<start>", *tokens, "<end>"]
    states = text["embed.weight"][[vocabulary.index(t) if t in vocabulary else 3 for t in wrapped]]
    for layer in range(opt.num_layers):
        ways = [_gru(states, text, f"_l{layer}")]
        if opt.bi_gru:
            ways.append(_gru(states[::-1], text, f"_l{layer}_reverse")[::-1])
        states = np.concatenate(ways, 1)
    words = sum(ways) / len(ways)
    pooling = {"LogSumExp": "lse", "Mean": "avg", "Max": "max", "Sum": "sum"}[opt.agg_func]
    return loop_score(
        regions if opt.no_imgnorm else list(map(unit, regions)),
        words if opt.no_txtnorm else list(map(unit, words)),
        *(opt.cross_attn, pooling, opt.raw_feature_norm, opt.lambda_softmax, opt.lambda_lse),
    )[0]
