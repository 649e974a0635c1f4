"""The training loop of SCAN and MMCA: schedule, validation, checkpoints and curves."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import torch
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from tqdm import tqdm

from crosslens_errors import InputError, MissingExtraError, require_extra
from crosslens_models.loading import save_bundle
from crosslens_models.training.matcher import PREFILTER, MatcherTask
from crosslens_models.training.recipes import MatcherRecipe

log = logging.getLogger(__name__)
History = list[dict[str, float]]
CHECKPOINT = "checkpoint.pt"


def _schedule(optimiser: Optimizer, recipe: MatcherRecipe, photos: int, done: int) -> LambdaLR:
    """Return the schedule of the learning rate, from after the epochs that are `done`."""
    epoch_steps = math.ceil(photos / recipe.batch_size)
    total = recipe.epochs * epoch_steps
    warm_up = int(0.04 * total)

    def factor(step: int) -> float:
        if recipe.cut_every:
            return 0.1 ** (step // (recipe.cut_every * epoch_steps))
        if step < warm_up:
            return step / warm_up
        return 0.5 * (1 + math.cos(math.pi * ((step - warm_up) / (total - warm_up))))

    for group in optimiser.param_groups:
        group["initial_lr"] = recipe.learning_rate
    return LambdaLR(optimiser, factor, done * epoch_steps - 1)


def _load_checkpoint(path: Path, recipe: MatcherRecipe, identity: dict[str, Any]) -> dict[str, Any]:
    saved = torch.load(path, map_location="cpu", weights_only=True)
    # A key that is newer than the checkpoint had its default then.
    defaults = {name: field.default for name, field in type(recipe).model_fields.items()}
    saved_identity = defaults | saved["identity"]
    if changed := [name for name, value in identity.items() if saved_identity[name] != value]:
        raise InputError(f"{path} was made with another {', '.join(changed)}. Use a new --out.")
    return saved


def train(task: MatcherTask, out: Path, resume: bool = False) -> History:
    """Write the best epoch's bundle to `out`, and a checkpoint after every epoch."""
    recipe, bundle, checkpoint = task.recipe, task.bundle, out / CHECKPOINT
    trained_parts = bundle.image_encoder, bundle.text_encoder, bundle.scorer
    optimiser = torch.optim.AdamW(
        [parameter for part in trained_parts for parameter in part.parameters()],
        recipe.learning_rate,
        weight_decay=recipe.weight_decay,
    )
    on_gpu = bundle.device.type == "cuda"
    is_mixed = on_gpu or (recipe.bfloat16_on_cpu and torch.cpu._is_avx512_bf16_supported())
    scaler = torch.amp.GradScaler(enabled=on_gpu)
    stateful: dict[str, Any] = {"bundle": bundle, "optimiser": optimiser, "scaler": scaler}
    identity = {**recipe.model_dump(mode="json", exclude={"epochs"}), "photos": task.photo_count}
    history: History = []
    if resume and checkpoint.exists():
        saved = _load_checkpoint(checkpoint, recipe, identity)
        history = saved["history"]
        for name, part in stateful.items():
            if saved[name]:  # A CPU's scaler saves nothing, which a GPU's would refuse to load.
                part.load_state_dict(saved[name])
    schedule = _schedule(optimiser, recipe, task.photo_count, len(history))

    for epoch in range(len(history), recipe.epochs):
        torch.manual_seed(recipe.seed * 10_000 + epoch)  # A resumed run must be the same run.
        bundle.train().detector.eval()
        label, losses = f"Epoch {epoch + 1}/{recipe.epochs}", []
        for photos in tqdm(task.batches(), label, leave=False, mininterval=1):
            with torch.autocast(bundle.device.type, enabled=is_mixed):
                loss = task.loss(photos, epoch)
            optimiser.zero_grad()
            scaler.scale(loss).backward()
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
            "rsum": sum(value for name, value in recalls.items() if not name.startswith(PREFILTER)),
        }
        log.info(", ".join(f"{name} {value:.4g}" for name, value in record.items()))
        if all(record["rsum"] >= earlier["rsum"] for earlier in history):
            save_bundle(candidate, out)
        history.append(record)
        state = {name: part.state_dict() for name, part in stateful.items()}
        partial = checkpoint.with_suffix(".partial")
        torch.save({**state, "history": history, "identity": identity}, partial)
        partial.replace(checkpoint)
        (out / "history.json").write_text(json.dumps(history, indent=1) + "\n")
        plot_curves(history, out / "curves.png")
    return history


def plot_curves(history: History, path: Path) -> None:
    try:
        require_extra("plots", "matplotlib", f"Drawing {path.name}")
    except MissingExtraError as error:
        log.warning("%s The training goes on without it.", error)
        return
    from matplotlib.figure import Figure  # It is slow to import.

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
