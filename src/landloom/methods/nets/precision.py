"""Mixed precision, where the hardware has it: emulated, it is slower than single precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from landloom.methods.nets.settings import Network


def half_precision(method: Network, device: torch.device) -> torch.dtype | None:
    if not method.mixed_precision:
        return None
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else None


def computing_in(half: torch.dtype | None, device: torch.device) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, half) if half else nullcontext()
