"""Telling how work goes: bars on standard error, for work long enough to need one, and counts in words."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], total: int | None, description: str) -> Iterable[T]:
    """Pass `items` through. A bar appears on a terminal once they have taken a second."""
    if sys.stderr is None or not sys.stderr.isatty() or total == 1:
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, desc=description, delay=1, leave=False, dynamic_ncols=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
