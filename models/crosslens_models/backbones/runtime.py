"""Where the models run, on which back end, and in which precision."""

import ctypes
import logging
import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch

from crosslens_errors import ModelError
from crosslens_models.backbones import on_openvino, on_torch
from crosslens_models.backbones.gpu_batches import BatchSizes, batch_sizes
from crosslens_models.backbones.trunk import Backend, Trunk, TrunkSpec
from crosslens_models.hub import SIGLIP, SIGLIP_384, HubModel

log = logging.getLogger(__name__)

BACKENDS: tuple[Backend, ...] = on_openvino, on_torch  # The fastest first.
PRECISIONS = ("auto", "float32", "bfloat16", "float16", "int8")
_REQUIREMENTS = {
    "int8": "int8 needs an x86 CPU with AVX2 as the device.",
    "bfloat16": "bfloat16 needs a GPU, or an x86 CPU that has instructions for it.",
}
# `benchmarks.precision` has measured that these models stay exact in less than float32.
_MEASURED = SIGLIP, SIGLIP_384


class Choice(NamedTuple):
    backend: str
    precision: str


def image_arithmetic(backend: str, precision: str) -> str:
    """Name how images are encoded, for caches. One precision's layers differ from CPU to CPU."""
    if backend != on_openvino.NAME or precision == "float32":
        return f"{backend}-{precision}"
    layers = "".join(name[0] for name in on_openvino.image_precisions(12, precision))
    return f"{backend}-{precision}-{layers}"


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str  # This is the setting, so it may be `auto`.

    @property
    def gpu(self) -> int | None:
        return (self.device.index or 0) if self.device.type == "cuda" else None

    def backend(self) -> Backend:
        wanted = "float32" if self.precision == "auto" else self.precision
        for backend in BACKENDS:
            if wanted in backend.precisions(self.device):
                return backend
        raise ModelError(f"{_REQUIREMENTS[wanted]} Use --precision auto.")

    def choice(self, source: HubModel) -> Choice:
        """Return the back end and the precision that run this model's towers."""
        backend, precision = self.backend(), self.precision
        if precision == "auto":
            may_lower = source in _MEASURED or self.gpu is not None
            precision = backend.fastest_exact(self.device) if may_lower else "float32"
        return Choice(backend.NAME, precision)

    def trunk(self, source: HubModel, spec: TrunkSpec) -> Trunk:
        trunk = self.backend().build(spec, self.device, self.choice(source).precision)
        if platform.libc_ver()[0] == "glibc":  # It would keep the memory that compiling took.
            ctypes.CDLL(None).malloc_trim(0)
        return trunk

    @property
    def image_batch(self) -> int:
        """The batch size. OpenVINO runs a batch's pictures side by side, on a CPU's cores."""
        if self.backend() is on_openvino:
            return on_openvino.pictures_at_once()
        return 1 if self.gpu is None else self._gpu_batches.images

    @property
    def text_batch(self) -> int:
        return 1 if self.gpu is None else self._gpu_batches.texts

    @cached_property
    def _gpu_batches(self) -> BatchSizes:
        """An engine asks before it loads a model, and the answer then stays."""
        return batch_sizes(torch.cuda.mem_get_info(self.device)[0])

    def torch_batch(self, images: int) -> int:
        """Return how many of a batch's images torch takes at once.

        Its last bits depend on that number, and rounding to int8 magnifies them. A CPU gains little
        from a batch, so there a picture's vectors never depend on what was indexed beside it.
        """
        return 1 if self.gpu is None else images

    def check(self) -> None:
        """After some of CUDA's errors, every later call fails until the process is restarted."""
        try:
            torch.ones(1, device=self.device).item()
        except torch.OutOfMemoryError:
            pass  # A full GPU still works.
        except RuntimeError as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise ModelError(
                f"The GPU has stopped working: {cause}. Restart Crosslens, with --device cpu if "
                "it happens again."
            ) from error


def has_kernels(capability: tuple[int, int], architectures: Sequence[str]) -> bool:
    """Return whether torch has code for a card.

    Machine code runs on later cards of its generation, and PTX on all later ones.

    >>> built = ["sm_75", "sm_80", "sm_90a", "compute_120"]
    >>> [has_kernels(card, built) for card in [(7, 0), (8, 9), (9, 0), (10, 0), (13, 0)]]
    [False, True, True, False, True]
    """
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(architectures))
    return not built or any(  # AMD's architectures have other names.
        (int(major), int(minor)) <= capability
        and (kind == "compute" or int(major) == capability[0])
        for kind, major, minor in built
    )


def _why_unusable(gpu: int) -> str | None:
    """Return why torch can't use a GPU. torch itself only warns, and then fails in every call."""
    if has_kernels(torch.cuda.get_device_capability(gpu), torch.cuda.get_arch_list()):
        return None
    return (
        f"This torch, for CUDA {torch.version.cuda}, has no code for the "
        f"{torch.cuda.get_device_name(gpu)}. Install one that has: see pytorch.org/get-started."
    )


def _best_device() -> str:
    if torch.cuda.is_available():
        if (cause := _why_unusable(0)) is None:
            return "cuda"
    elif not shutil.which("nvidia-smi"):
        return "cpu"
    elif torch.version.cuda:
        cause = f"torch sees none. Check that nvidia-smi shows CUDA {torch.version.cuda} or later."
    else:
        cause = "This torch has no CUDA. docs/install.md says how to get a build that has."
    log.warning("The GPU goes unused. %s", cause)
    return "cpu"


def choose_runtime(device: str = "auto", precision: str = "auto") -> Runtime:
    """The device `auto` is the GPU, if there is one that works."""
    if device == "auto":
        device = _best_device()
    try:
        chosen = torch.device(device)
    except RuntimeError:
        raise ModelError(f"Unknown device {device!r}. Use auto, cpu, cuda or cuda:N.") from None
    on_gpu = chosen.type == "cuda"
    if on_gpu and (chosen.index or 0) >= torch.cuda.device_count():
        raise ModelError(f"There is no GPU {device!r} on this machine. Use --device cpu or auto.")
    if on_gpu and (cause := _why_unusable(chosen.index or 0)):
        raise ModelError(cause)
    if precision not in PRECISIONS:
        raise ModelError(f"Unknown precision {precision!r}. Use one of {', '.join(PRECISIONS)}.")
    if on_gpu and precision == "float32":
        torch.backends.cudnn.allow_tf32 = False  # Else convolutions and GRUs keep only 10 bits.
    runtime = Runtime(chosen, precision)
    runtime.backend()  # This refuses at once a precision that no back end here can run.
    return runtime
