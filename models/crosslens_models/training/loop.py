"""The training loop that all matchers share: schedule, validation, checkpoints and curves."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from tqdm import tqdm
from transformers import get_cosine_schedule_with_warmup

from crosslens_errors import InputError, MissingExtraError, require_extra
from crosslens_models.bundle import Bundle
from crosslens_models.loading import save_bundle
from crosslens_models.training.data import PREFILTER
from crosslens_models.training.recipes import MatcherRecipe

log = logging.getLogger(__name__)
History = list[dict[str, float]]


class Task:
    """One model's part in training."""

    bundle: Bundle
    recipe: MatcherRecipe
    photos: int

    def parameter_groups(self) -> list[dict[str, Any]]:
        parts = (self.bundle.image_encoder, self.bundle.text_encoder, self.bundle.scorer)
        return [{"params": [parameter for part in parts for parameter in part.parameters()]}]

    def batches(self, epoch: int) -> list[list[int]]:
        return [
            batch.tolist() for batch in torch.randperm(self.photos).split(self.recipe.batch_size)
        ]

    def loss(self, photos: list[int], epoch: int) -> Tensor:
        raise NotImplementedError

    def validate(self) -> tuple[dict[str, float], Bundle]:
        """Recalls, and the bundle to ship if their sum is the best so far."""
        raise NotImplementedError


def _schedule(optimiser: Optimizer, recipe: MatcherRecipe, steps: int, done: int) -> LambdaLR:
    """For epochs of so many `steps`, of which some are `done`."""
    last, total = done * steps - 1, recipe.epochs * steps
    if period := (recipe.cut_every or 0) * steps:
        return LambdaLR(optimiser, lambda step: 0.1 ** (step // period), last)
    return get_cosine_schedule_with_warmup(optimiser, int(0.04 * total), total, last_epoch=last)


def train(task: Task, out: Path, resume: bool = False) -> History:
    """Write the best epoch's bundle to `out`, and a checkpoint after every epoch."""
    recipe, bundle, checkpoint = task.recipe, task.bundle, out / "checkpoint.pt"
    optimiser = torch.optim.AdamW(
        task.parameter_groups(), recipe.learning_rate, weight_decay=recipe.weight_decay
    )
    rates = [group["lr"] for group in optimiser.param_groups]
    on_gpu = bundle.device.type == "cuda"
    is_mixed = on_gpu or (recipe.bfloat16_on_cpu and torch.cpu._is_avx512_bf16_supported())
    scaler = torch.amp.GradScaler(enabled=on_gpu)
    stateful: dict[str, Any] = {"bundle": bundle, "optimiser": optimiser, "scaler": scaler}
    identity = {**recipe.model_dump(mode="json", exclude={"epochs"}), "photos": task.photos}
    history: History = []
    if resume and checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        # A key that is newer than the checkpoint had its default then.
        then = {name: field.default for name, field in type(recipe).model_fields.items()}
        then |= saved["identity"]
        if changed := [name for name, value in identity.items() if then[name] != value]:
            raise InputError(
                f"{checkpoint} was made with another {', '.join(changed)}. Use a new --out."
            )
        history = saved["history"]
        for name, part in stateful.items():
            part.load_state_dict(saved[name])
    for group, rate in zip(optimiser.param_groups, rates, strict=True):
        group["initial_lr"] = rate
    schedule = _schedule(
        optimiser, recipe, math.ceil(task.photos / recipe.batch_size), len(history)
    )

    for epoch in range(len(history), recipe.epochs):
        torch.manual_seed(recipe.seed * 10_000 + epoch)  # So that a resumed run is the same run.
        bundle.train().detector.eval()
        batches, losses = task.batches(epoch), []
        for photos in tqdm(
            batches, f"Epoch {epoch + 1}/{recipe.epochs}", leave=False, mininterval=1
        ):
            with torch.autocast(bundle.device.type, enabled=is_mixed):
                loss = task.loss(photos, epoch)
            optimiser.zero_grad()
            torch.autograd.backward(scaler.scale(loss))
            scaler.unscale_(optimiser)
            torch.nn.utils.clip_grad_norm_(bundle.parameters(), recipe.grad_clip)
            scaler.step(optimiser)
            scaler.update()
            schedule.step()
            losses.append(loss.detach())

        bundle.eval()
        recalls, candidate = task.validate()
        record = {
            "epoch": epoch + 1,
            "loss": torch.stack(losses).mean().item(),
            **recalls,
            "rsum": sum(own for name, own in recalls.items() if not name.startswith(PREFILTER)),
        }
        log.info(", ".join(f"{name} {value:.4g}" for name, value in record.items()))
        if all(record["rsum"] >= earlier["rsum"] for earlier in history):
            save_bundle(candidate, out)
        history.append(record)
        state = {name: part.state_dict() for name, part in stateful.items()}
        torch.save(
            {**state, "history": history, "identity": identity}, checkpoint.with_suffix(".partial")
        )
        checkpoint.with_suffix(".partial").replace(checkpoint)
        (out / "history.json").write_text(json.dumps(history, indent=1) + "\n")
        plot_curves(history, out / "curves.png")
    return history


def plot_curves(history: History, path: Path) -> None:
    try:
        require_extra("plots", "matplotlib", f"Drawing {path.name}")
    except MissingExtraError as error:
        log.warning("%s The training goes on without it.", error)
        return
    from matplotlib.figure import Figure  # Slow to import.

    figure = Figure((10, 4), layout="constrained")
    epochs = [record["epoch"] for record in history]
    panels = {
        "Training loss": ["loss"],
        "Validation recall": [name for name in history[0] if "_r" in name],
    }
    for axes, (title, names) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name in names:
            axes.plot(epochs, [record[name] for record in history], marker=".", label=name)
        axes.set(title=title, xlabel="Epoch")
        axes.legend()
    figure.savefig(path)
