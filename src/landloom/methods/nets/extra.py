"""Whether networks can run here, and on what."""

from typing import TYPE_CHECKING

from landloom.core import extras
from landloom.core.errors import InputError, unknown

if TYPE_CHECKING:
    import torch

DEVICES = ("auto", "cpu", "cuda", "mps")


def require() -> None:
    extras.require("nets", "Networks need PyTorch")


def check_device(name: str) -> None:
    if name not in DEVICES:
        raise unknown("--device", name, DEVICES)


def device_named(name: str) -> "torch.device":
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, is_present in present.items() if is_present)
    if not present[name]:
        raise InputError(f"--device is {name}, but PyTorch finds no such device here. Use --device cpu.")
    return torch.device(name)
