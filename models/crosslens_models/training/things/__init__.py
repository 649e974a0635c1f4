"""Trains the default model. Nearly all of it is the frozen tower's, so it needs few photos."""
