"""The process that the tests' commands are forked from imports this once.

These imports take seconds, which every start of a command would otherwise repeat.
"""

# ruff: noqa: E402, F401
import os

os.environ["OMP_NUM_THREADS"] = "1"  # A pool of threads doesn't survive a fork.

import gc

gc.disable()

import importlib.util

import alembic.command
import dateparser
import psycopg
import sqlalchemy.dialects.postgresql
import uvicorn.loops.auto
import uvicorn.protocols.http.auto

import crosslens.api.app
import crosslens.cli
import crosslens_models.detectors.siglip_rcnn
import crosslens_models.matchers.things.scorer
from crosslens_models.backbones import on_openvino

os.nice = lambda _: 0  # Beside the other tests, a scan at its low priority would hardly run.
if importlib.util.find_spec("openvino"):
    on_openvino._openvino()
crosslens.api.app.create_routes().openapi()  # This prepares the routes, which all apps share.
gc.freeze()  # A child's collector would otherwise copy every page that holds these modules.
gc.enable()
