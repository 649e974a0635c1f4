"""The service and its commands: the only place where models and storage meet."""

__version__ = "0.1.0"
