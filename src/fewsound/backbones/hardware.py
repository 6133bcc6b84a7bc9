"""Where a network runs, and in what precision."""

from dataclasses import dataclass
from typing import Self

import torch

from fewsound.errors import DataError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    half: torch.dtype | None  # the 16-bit type of mixed precision

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> Self:
        """`auto` takes CUDA where there is one, and mixed precision where the hardware gains from it."""
        cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        available = ["cpu", "cuda", *cuda] if cuda else ["cpu"]
        if device not in ("auto", *available):
            raise DataError(f"there is no device '{device}' here: choose from {', '.join(available)}")
        chosen = torch.device(("cuda" if cuda else "cpu") if device == "auto" else device)
        if precision == "full":
            return cls(chosen, None)
        if chosen.type == "cuda":
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
            return cls(chosen, torch.bfloat16 if has_bfloat16 else torch.float16)
        is_worth_it = precision == "mixed" or torch.cpu._is_avx512_bf16_supported()
        return cls(chosen, torch.bfloat16 if is_worth_it else None)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.half, enabled=self.half is not None)

    def __str__(self) -> str:
        return f"{self.device}, {str(self.half or torch.float32).removeprefix('torch.')}"
