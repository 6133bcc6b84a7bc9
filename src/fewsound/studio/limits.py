"""How much the server takes. docs/http-api.md and docs/studio.md state the same numbers."""

from dataclasses import dataclass

MEGABYTE = 1_000_000

CLIP_BYTES = 200 * MEGABYTE
CLIP_S = 600.0
CLIPS_AT_ONCE = 100
RECORDING_BYTES = 4000 * MEGABYTE
RECORDING_S = 12 * 3600.0
RECORDING_SAMPLES = 2_000_000_000
RECORDINGS_AT_ONCE = 4
EXCERPT_S = 120.0
REVIEWED_EVENTS = 100_000
STREAM_MESSAGE_BYTES = 4 * MEGABYTE
STALLED_S = 30.0
BIN_BYTES = 500 * MEGABYTE
BIN_DELETIONS = 1000


@dataclass(frozen=True, eq=False)
class Bodies:
    """The bytes of one request, and of all those to its route that are under way."""

    each: int
    together: int


BODIES = {
    "/predict": Bodies(CLIP_BYTES, 10 * CLIP_BYTES),
    "/detect": Bodies(RECORDING_BYTES, 2 * RECORDING_BYTES),
    "/studio/recordings": Bodies(RECORDING_BYTES, 2 * RECORDING_BYTES),
    "/studio/clips": Bodies(CLIP_BYTES + MEGABYTE, 2 * CLIP_BYTES),  # a form can lie in memory
}
OTHER_BODIES = Bodies(MEGABYTE, 100 * MEGABYTE)
