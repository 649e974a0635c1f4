"""The service and its commands. This is the only package where models and storage meet."""

__version__ = "0.1.0"
