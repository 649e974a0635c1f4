"""Runs the models. A process has one engine, which owns them all."""
