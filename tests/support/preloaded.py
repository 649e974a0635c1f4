"""The process that the tests' commands are forked from imports this once.

These imports take seconds, which every start of a command would otherwise repeat.
"""

# ruff: noqa: F401
import os

os.environ["OMP_NUM_THREADS"] = "1"  # A pool of threads doesn't survive a fork.

import gc
import importlib.util

import alembic.command
import psycopg
import sqlalchemy.dialects.postgresql
import uvicorn

import crosslens.api.app
import crosslens.cli
from crosslens_models.backbones import on_openvino

if importlib.util.find_spec("openvino"):
    on_openvino._openvino()
gc.freeze()  # A child's collector would otherwise copy every page that holds these modules.
