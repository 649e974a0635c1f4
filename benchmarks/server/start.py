"""Time a server's restart, and compare `crosslens search` beside a server with `import torch`."""

import subprocess
import sys
from pathlib import Path

import click
import numpy as np

from benchmarks.shared import hardware, median_milliseconds, started
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER


def _python_milliseconds(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return median_milliseconds(lambda: subprocess.run(command, check=True, capture_output=True), 5)


@click.command(help=__doc__)
@click.argument("data_dir", type=FOLDER)
def main(data_dir: Path) -> None:
    serve, seconds = ("crosslens", "serve", "--data-dir", data_dir), []
    for _ in range(5):
        with started(*serve) as server:
            seconds.append(server.start_seconds)
    search = "crosslens", "search", "a bus", "--data-dir", data_dir
    with started(*serve):
        commands = {
            "search": _python_milliseconds("-m", *search),
            "help": _python_milliseconds("-m", "crosslens", "--help"),
            "import_torch": _python_milliseconds("-c", "import torch"),
        }
    later = float(np.median(seconds[1:]))
    print_json({"hardware": hardware(), "later_start_seconds": later, "milliseconds": commands})


if __name__ == "__main__":
    main()
