"""What people call the columns of a table, and which of them holds the class."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fewsound.errors import DataError
from fewsound.tables import Columns, Row


def _timed(*words: str) -> list[str]:
    units = (" (s)", "", " sec", " seconds")
    return [word + time + unit for word in words for time in (" time", "") for unit in units]


def _band(side: str, limit: str) -> list[str]:
    names = (
        f"{side} freq",
        f"{side} frequency",
        f"{side} f",
        f"freq {side}",
        f"{limit} freq",
        f"freq {limit}",
    )
    return [
        f"{side} hz",
        f"{limit} hz",
        f"f {limit} hz",
        *(name + unit for name in names for unit in (" hz", "")),
    ]


CLIP_COLUMNS: Columns = {
    "file": ["file_name", "path", "file_path", "file", "audio", "audio_path", "audio_file", "clip"],
    "label": ["label", "class", "category", "class_name", "labels"],
    "group": ["group", "speaker", "speaker_id"],
    "split": ["split"],
}
COLUMNS: Columns = {
    **CLIP_COLUMNS,
    "file": ["Begin Path", "Begin File", "Audiofilename", *CLIP_COLUMNS["file"], "recording", "sound files"],
    "label": [
        *CLIP_COLUMNS["label"],
        *("Annotation", "Common Name", "Species", "Species Code", "event_label", "Call Type"),
    ],
    "start": [*_timed("begin", "start", "onset"), "t_min", "t_start", "time_start"],
    "end": [*_timed("end", "stop", "offset"), "t_max", "t_end", "time_end"],
    "duration": _timed("duration", "delta"),
    "low_hz": _band("low", "min"),
    "high_hz": _band("high", "max"),
    "low_khz": ["low_khz", "Low Freq (kHz)", "bottom.freq"],
    "high_khz": ["high_khz", "High Freq (kHz)", "top.freq"],
    "confidence": ["confidence"],
}
# Raven's measurements carry a unit in brackets; these are the other columns that cannot be the label.
_NO_LABEL = re.compile(
    r"(selec(tion)?|view|channel|notes?|comments?|remarks?|observer|annotator|score|time|index|fold"
    r"|unnamed.*|(begin|end) .*|.*\))$",
    re.IGNORECASE,
)


def with_label(columns: Columns, label_column: str | None) -> Columns:
    return {**columns, "label": [label_column]} if label_column else columns


def free_columns(rows: Sequence[Row]) -> dict[str, set[str]]:
    """The columns that could hold classes, with their values in upper case."""
    values = defaultdict(set)
    for row in rows:
        for heading, cell in row.others.items():
            if cell:
                values[heading].add(cell.upper())
    return {heading: cells for heading, cells in values.items() if not _NO_LABEL.match(heading)}


def is_worded(values: set[str]) -> bool:
    return not all(re.fullmatch(r"[\W\d]*(E[-+]?\d+)?", value) for value in values)


def labelled(rows: list[Row]) -> list[Row]:
    """If no known column gives labels, take them from the only other column of text."""
    if any(row.cells.get("label") for row in rows):
        return rows
    free = free_columns(rows)
    worded = [heading for heading, values in free.items() if is_worded(values)]
    # Whole numbers that repeat may be classes too; those that do not are an index.
    coded = [
        name for name, values in free.items() if 1 < len(values) < len(rows) and "".join(values).isdigit()
    ]
    if len(worded) > 1 or (coded and not worded):
        raise DataError(
            f"{rows[0].path}: the labels could be in {' or '.join(worded or coded)}; "
            "use --label-column, or delete the columns that hold none"
        )
    return (
        [replace(row, cells={**row.cells, "label": row.others[worded[0]]}) for row in rows]
        if worded
        else rows
    )
