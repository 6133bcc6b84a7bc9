"""JSON lines as `detect` and `listen` write them."""

import json
import re

from fewsound.annotations.mark import Mark, marks_of
from fewsound.tables import Row, TextFile

_KEYS = {"file": "path"} | {key: key for key in ("start", "end", "label", "confidence", "low_hz", "high_hz")}


def recognises(file: TextFile) -> bool:
    return (
        re.match(r'\s*\{(?=[^\[\n]*"start"|"path")(?=.*"start")(?=.*"end").*"label"', file.text[:10_000])
        is not None
    )


def read(file: TextFile, label_column: str | None) -> list[Mark]:
    keys, rows = _KEYS | {"label": label_column or "label"}, []
    for number, line in file.lines():
        try:
            event = json.loads(line.strip("\x1a"))
            cells = {
                name: str(event[key]).strip() for name, key in keys.items() if event.get(key) is not None
            }
        except (ValueError, AttributeError, RecursionError):
            cells = {}
        rows.append(Row(file.path, number, cells))
        if not {"start", "end", "label"} <= cells.keys():
            raise rows[-1].error(f"expected a JSON object with 'start', 'end' and '{keys['label']}'")
    return marks_of(rows)
