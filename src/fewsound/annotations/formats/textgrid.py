"""Praat's TextGrid, long or short: a run of strings and numbers, among words that Praat ignores."""

import re
from collections.abc import Iterator

from fewsound.annotations.mark import Mark, marks_of
from fewsound.errors import DataError
from fewsound.tables import Row, TextFile

_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<![^\s=])([-+]?\.?\d[^\s"!]*)')


def recognises(file: TextFile) -> bool:
    return re.search(r'"ooTextFile.*\s+.*"TextGrid"', file.text[:1000], re.IGNORECASE) is not None


def read(file: TextFile, label_column: str | None) -> list[Mark]:
    """`label_column` names a tier. An interval with no text is the gap between two marks."""
    tiers = {name: rows for name, rows in _tiers(file).items() if rows or label_column}
    chosen = [name for name in tiers if not label_column or name.casefold() == label_column.casefold()]
    if len(chosen) > 1 or (label_column and not chosen):
        raise DataError(f"{file.path}: choose one of the tiers {', '.join(tiers)} with --label-column")
    return marks_of(tiers[chosen[0]]) if chosen else []


def _tiers(file: TextFile) -> dict[str, list[Row]]:
    tokens, line = _tokens(file.text), 1

    def take(shape: str) -> list[str]:
        """`shape` has an s for each string and an n for each number."""
        nonlocal line
        values = []
        for wanted in shape:
            line, found, value = next(tokens, (line, "", ""))
            if found != wanted:
                raise ValueError(value)
            values.append(value)
        return values

    tiers: dict[str, list[Row]] = {}
    try:
        for _ in range(int(take("ssnnn")[-1])):
            tier_type, name, _, _, size = take("ssnnn")
            rows = tiers.setdefault(name, [])
            for _ in range(int(size)):
                *times, text = take("nns" if tier_type.casefold() == "intervaltier" else "ns")
                if label := " ".join(text.split()):
                    rows.append(Row(file.path, line, {"start": times[0], "end": times[-1], "label": label}))
        if extra := next(tokens, None):
            line = extra[0]
            raise ValueError(extra)
    except ValueError as error:
        raise Row(file.path, line, {}).error("the TextGrid is damaged; save it again in Praat") from error
    return tiers


def _tokens(text: str) -> Iterator[tuple[int, str, str]]:
    line, at = 1, 0
    for token in _TOKEN.finditer(text):
        line, at = line + text.count("\n", at, token.start()), token.start()
        if token[1] is not None:
            yield line, "s", token[1].replace('""', '"')
        elif token[2]:
            yield line, "n", token[2]
