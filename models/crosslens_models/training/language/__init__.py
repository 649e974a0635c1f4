"""Trains the tagger, on phrases with scene graphs and on wordings that are made from them."""
