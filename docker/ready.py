#!/usr/bin/env python3
"""The container's health check. It exits with 0 if the server is ready."""

import os
import sys
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ.get("CROSSLENS_PORT") or 8000), timeout=5)
connection.request("GET", "/readyz")
sys.exit(connection.getresponse().status != 200)
