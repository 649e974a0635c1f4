"""Compares searches with an issued key, which is looked up, and with one from the settings.

One server answers both in turn. A repeated query among few images is the hardest case for the
ratio, since its text is cached.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import synthetic
from benchmarks.shared import Server, hardware, milliseconds, started, work_option
from crosslens.cli.output import print_json

_CONFIGURED = "benchmark"


def _send(server: Server, secret: str, path: str, body: object = None) -> dict[str, str]:
    method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {secret}"}
    answer = server.http.request(method, path, json=body, headers=headers)
    return dict(answer.raise_for_status().json())


def _compare(server: Server, issued: str, repeats: int, path: str, body: object = None) -> object:
    sends = [partial(_send, server, secret, path, body) for secret in (_CONFIGURED, issued)]
    times = [[milliseconds(send) for send in sends] for _ in range(repeats + 5)]
    unchecked, checked = np.median(times[5:], axis=0).round(2).tolist()
    return {
        "configured_ms": unchecked,
        "issued_ms": checked,
        "ratio": round(checked / unchecked, 3),
    }


@click.command(help=__doc__)
@work_option
@click.option("--images", default=100, show_default=True)
@click.option("--keys", default=1000, show_default=True)
@click.option("--repeats", default=200, show_default=True)
def main(work_dir: Path, images: int, keys: int, repeats: int) -> None:
    original, _ = synthetic.collection_of(images, synthetic.noise_images(), work_dir)
    with tempfile.TemporaryDirectory(dir=work_dir) as folder:
        data_dir = shutil.copytree(original, Path(folder, "data"))
        with started("crosslens", "serve", "--data-dir", data_dir, api_keys=_CONFIGURED) as server:
            for number in range(keys):
                key = _send(server, _CONFIGURED, "/v1/keys", {"name": f"key {number}"})
            compare = partial(_compare, server, key["secret"], repeats)
            search = compare("/v1/search/text", {"query": "a dog on a beach", "min_relevance": 0})
            report = {"repeated_search": search, "smallest_request": compare("/v1/collections")}
    print_json({"hardware": hardware(), **report})


if __name__ == "__main__":
    main()
