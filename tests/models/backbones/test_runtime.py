import pytest
import torch

from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import choose_runtime


def test_a_card_that_torch_has_no_code_for_is_skipped_or_refused(monkeypatch, caplog):
    card = {
        "is_available": True,
        "device_count": 1,
        "get_device_capability": (6, 1),
        "get_device_name": "GTX 1080",
        "get_arch_list": ["sm_75", "compute_120"],
    }
    for name, answer in card.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    assert choose_runtime().gpu is None
    assert "no code for the GTX 1080" in caplog.text
    with pytest.raises(ModelError, match="no code for the GTX 1080"):
        choose_runtime("cuda")


def test_float32_on_a_gpu_is_not_tf32(monkeypatch):
    card = {"device_count": 1, "get_device_capability": (9, 0), "get_arch_list": ["sm_90"]}
    for name, answer in card.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    choose_runtime("cuda", "float32")
    assert not torch.backends.cudnn.allow_tf32


def test_a_gpu_that_torch_cannot_see_is_warned_of(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert choose_runtime().gpu is None and not caplog.text
    (tmp_path / "nvidia-smi").touch(0o755)
    assert choose_runtime().gpu is None and "The GPU goes unused" in caplog.text
