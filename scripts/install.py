#!/usr/bin/env python3
"""Install Crosslens into this Python's environment, with the builds that the machine can use."""

import argparse
import os
import platform
import re
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from importlib import invalidate_caches, metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
TORCH = "torch", "torchvision"
FOR_CUDA_12 = "torch==2.10.0", "torchvision==0.25.0"  # These share faiss-gpu's CUDA libraries.
CUDA_PACKAGES = "nvidia-", "cuda-", "triton"


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def requirements(extras: Sequence[str]) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    optional = project["optional-dependencies"]

    def of_extras(names: Sequence[str]) -> Iterator[str]:
        for name in names:
            if name not in optional:
                sys.exit(f"There is no extra {name!r}. Use {', '.join(optional)}.")
            for requirement in optional[name]:
                nested = re.fullmatch(r"crosslens\[(.*)\]", requirement)
                yield from of_extras(nested[1].split(",")) if nested else [requirement]

    return [*project["dependencies"], *of_extras(extras)]


def has_gpu() -> bool:
    try:
        return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
    except OSError:
        return False


def pip(*arguments: str | Path, check: bool = True) -> bool:
    status = subprocess.call([sys.executable, "-m", "pip", *map(str, arguments)])
    if status and check:
        sys.exit(status)
    return not status


def installed() -> dict[str, metadata.Distribution]:
    invalidate_caches()
    return {name_of(package.name): package for package in metadata.distributions()}


def needed_cuda_packages() -> set[str]:
    present = installed()
    needed = {name_of(other) for package in present.values() for other in package.requires or ()}
    return {name for name in needed & present.keys() if name.startswith(CUDA_PACKAGES)}


def pins(with_faiss_gpu: bool) -> dict[str, str]:
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    lines += FOR_CUDA_12 if with_faiss_gpu else ()
    if any(Path(sys.prefix).glob("conda-meta/pytorch-[0-9]*")):  # detectron2 is compiled for it.
        lines += [f"{name}=={metadata.version(name)}" for name in TORCH if name in installed()]
    return {name_of(line): line for line in lines if not line.startswith("#")}


def share_openmp() -> None:
    """Link FAISS's OpenMP to torch's on a Mac, where a process that loads two copies crashes."""
    packages = Path(sysconfig.get_path("platlib"))
    kept, other = packages / "torch/lib/libomp.dylib", packages / "faiss/.dylibs/libomp.dylib"
    if kept.exists() and other.exists():
        other.unlink()
        other.symlink_to(os.path.relpath(kept, other.parent))


def install_dependencies(wanted: list[str], gpu: bool, cpu_index: str, compile: bool) -> None:
    with_faiss_gpu = gpu and (sys.platform, platform.machine()) == ("linux", "x86_64")
    faiss, unwanted = ("faiss-gpu", "faiss-cpu") if with_faiss_gpu else ("faiss-cpu", "faiss-gpu")
    pinned, needed_before = pins(with_faiss_gpu), needed_cuda_packages()
    install = "install", "--compile" if compile else "--no-compile"
    if unwanted in installed():  # The two share files, so removing one breaks the other.
        pip("uninstall", "--yes", *{faiss, unwanted} & installed().keys())
    # Only on Linux does PyPI's torch bring CUDA.
    if not gpu and cpu_index and sys.platform == "linux":
        options = "--no-deps", "--retries=1", "--timeout=20", f"--index-url={cpu_index}"
        builds = [pinned[name] for name in TORCH if name in map(name_of, wanted)]
        if not pip(*install, *options, *builds, check=False):
            print(
                "torch's CPU build is unavailable. Installing PyPI's, which is several GB larger."
            )
    with tempfile.TemporaryDirectory() as folder:
        (constraints := Path(folder, "constraints.txt")).write_text("\n".join(pinned.values()))
        pip(*install, "-c", constraints, *(line.replace("faiss-cpu", faiss) for line in wanted))
    while unused := (needed_before - needed_cuda_packages()) & installed().keys():
        pip("uninstall", "--yes", *unused)
    share_openmp()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extras", nargs="*", default=["usual"], help="The default is `usual`.")
    parser.add_argument(
        "--gpu", action=argparse.BooleanOptionalAction, help="By default, nvidia-smi decides."
    )
    parser.add_argument("--cpu-index", default=CPU_INDEX, help="torch's index. Empty means PyPI.")
    parser.add_argument("--only-dependencies", action="store_true")
    parser.add_argument(
        "--compile",
        action="store_true",
        help="Compile all modules now, for an environment that will be read-only. By default each "
        "is compiled at its first import, since most are never imported.",
    )
    options = parser.parse_args()
    gpu = has_gpu() if options.gpu is None else options.gpu
    install_dependencies(requirements(options.extras), gpu, options.cpu_index, options.compile)
    if not options.only_dependencies:
        pip("install", "--no-deps", "--editable", ROOT)


if __name__ == "__main__":
    main()
