"""Watches what passes the text tower."""


def count_passes(bundle, monkeypatch):
    """Return a list that gains each batch of texts that the real tower encodes from now on."""
    tower, batches = bundle.text_encoder.tower, []
    encode = tower.encode
    monkeypatch.setattr(tower, "encode", lambda texts: batches.append([*texts]) or encode(texts))
    return batches
