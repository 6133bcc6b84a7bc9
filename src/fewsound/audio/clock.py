"""When a recording began, by its metadata or its name. What could be read two ways gives None.

A time has a zone only if the recorder wrote one. Otherwise it is whatever the recorder's clock showed.
"""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import PurePath

_GUANO = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+][\d:]+)?")
_AUDIOMOTH = re.compile(r"Recorded at (\d\d:\d\d:\d\d(?:\.\d+)?) (\d\d)/(\d\d)/(\d{4}) \(UTC([-+][\d: ]+)?\)")
# The year comes first, since 05-06-2026 is May to some and June to others. Song Meters put $ for a GPS fix.
_NAMED = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)[-_ T$]?(\d\d)([-_.:]?)(\d\d)\6(\d\d(?:\.\d+)?)(?!\d)"
    r"(Z(?![A-Za-z])|\(?(?!-0000)[-+][01]\d:?(?:00|30|45)(?!\d))?"
)
# After it: milliseconds or the number of a piece, which look alike; or the seconds at which a clip was cut.
_COUNTED = re.compile(r"[-_ ]+((part|seg|segment|chunk|clip)[-_ ]?)?0*[1-9]|.*\d\.\d+s\b", re.IGNORECASE)
# An AudioMoth's triggered file leaves out its silences, so its seconds are not the clock's.
_TRIGGERED = re.compile(r"\d{8}_\d{6}T$")
_UNSET_YEAR = 1970
_ZONE_STEP_S, _MAX_ZONE_S, _SLACK_S = 900, 14 * 3600, 2

log = logging.getLogger(__name__)


def start_of(name: str, guano: Mapping[str, str], comment: str) -> datetime | None:
    """GUANO's timestamp comes first, then an AudioMoth's comment, then the file's name."""
    if _TRIGGERED.search(PurePath(name).stem):
        return None
    if (stamp := _GUANO.fullmatch(guano.get("Timestamp", ""))) and (start := _time(*stamp.groups(""))):
        return start
    if said := _AUDIOMOTH.search(comment):
        clock, day, month, year, zone = said.groups("Z")
        if start := _time(f"{year}-{month}-{day}", clock, zone):
            return start
    return start_in_name(name)


def start_in_name(name: str) -> datetime | None:
    stem = PurePath(name).stem
    found = list(_NAMED.finditer(stem))
    if len(found) != 1 or _COUNTED.match(stem, found[0].end()):
        return None
    year, _, month, day, hour, _, minute, second, zone = found[0].groups("")
    return _time(f"{year}-{month}-{day}", f"{hour}:{minute}:{second}", zone.lstrip("("))


def time_at(start: datetime | None, seconds: float) -> datetime | None:
    return start and start + timedelta(seconds=seconds)


def warn_if_named_otherwise(name: str, start: datetime | None) -> None:
    """If no zone explains it, the file was renamed to correct a clock, or cut with its metadata kept."""
    if start and (named := start_in_name(name)):
        gap_s = abs((start.replace(tzinfo=None) - named.replace(tzinfo=None)).total_seconds()) + _SLACK_S
        if gap_s > _MAX_ZONE_S + 2 * _SLACK_S or gap_s % _ZONE_STEP_S > 2 * _SLACK_S:
            log.warning("%s: its name and its metadata disagree; using the metadata's %s", name, start)


def _time(date: str, clock: str, zone: str) -> datetime | None:
    zone = re.sub(r"(?<=[-+:]) ?(\d)(?!\d)", r"0\1", zone)  # recorders write -7:00 and +2
    with suppress(ValueError):
        time = datetime.fromisoformat(f"{date}T{clock}{zone}")
        if 1900 <= time.year < 2100 and time.year != _UNSET_YEAR:
            return time
    return None
