"""What the benchmarks share: where the audio is, and how their tables reach the docs."""

import argparse
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("FEWSOUND_DATA") or ROOT.parent / "shared" / "data")
FIGURES = ROOT / "docs" / "figures.md"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Markdown. Floats get three decimals."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line) + " |"
        for line in lines
    )


def publish(section: str, markdown: str, path: Path = FIGURES) -> None:
    """Print a section and, with `--publish`, put it between its two markers in the page."""
    print(f"\n{markdown}", flush=True)
    if "--publish" in sys.argv:
        start, end = f"<!-- {section} -->", f"<!-- /{section} -->"
        page, found = re.subn(
            f"(?s){start}.*?{end}",
            lambda _: f"{start}\n{markdown.strip()}\n{end}",
            path.read_text("utf-8"),
        )
        if not found:
            raise SystemExit(f"{path} has no section {start}")
        path.write_text(page, "utf-8")


def parse_arguments(description: str, seeds: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--encoders", nargs="+", default=["default", "fast"])
    parser.add_argument("--seeds", type=int, default=seeds, help="how many draws of the examples")
    parser.add_argument("--publish", action="store_true", help="rewrite the section in docs/figures.md")
    return parser.parse_args()
