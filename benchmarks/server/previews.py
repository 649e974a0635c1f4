"""Measure how much memory a server keeps after bursts of previews. This needs Linux.

The command exits with 1 if it keeps over 300 MB more than it had before the first burst.
"""

import io
import tempfile
from concurrent.futures import ThreadPoolExecutor

import click
from PIL import Image

from benchmarks.shared import hardware, milliseconds, started
from crosslens.cli.output import print_json

_MAX_KEPT_MEGABYTES = 300
_PHOTOS = (
    ("JPEG", (4000, 3000)),
    ("JPEG", (6000, 4000)),
    ("JPEG", (1600, 1200)),
    ("PNG", (2560, 1440)),
)


@click.command(help=__doc__)
@click.option("--bursts", default=5, show_default=True)
@click.option("--clients", default=30, show_default=True, help="How many previews a burst has.")
def main(bursts: int, clients: int) -> None:
    with (
        tempfile.TemporaryDirectory() as data,
        started("crosslens", "serve", "--data-dir", data) as server,
        ThreadPoolExecutor(clients) as pool,
    ):
        for number, (kind, size) in enumerate(_PHOTOS):
            noise = Image.effect_noise((400, 300), 40).convert("RGB")
            noise.resize(size).save(file := io.BytesIO(), kind)
            upload = {"files": {"file": file.getvalue()}, "data": {"id": str(number)}}
            server.http.post("/v1/images", **upload).raise_for_status()  # type: ignore[arg-type]
        server.search("a dog")

        def preview(number: int) -> None:
            size = (2048, 1024, 4096)[number % 3]
            path = f"/v1/images/{number % len(_PHOTOS)}/preview?size={size}"
            server.http.get(path).raise_for_status()

        megabytes, times = [server.memory_megabytes()["anonymous"]], []
        for _ in range(bursts):
            times.append(round(milliseconds(lambda: list(pool.map(preview, range(clients))))))
            megabytes.append(server.memory_megabytes()["anonymous"])
    kept = megabytes[-1] - megabytes[0]
    print_json({"hardware": hardware(), "megabytes": megabytes, "kept": kept, "burst_ms": times})
    raise SystemExit(int(kept > _MAX_KEPT_MEGABYTES))


if __name__ == "__main__":
    main()
