"""How much the server takes in one request. docs/http-api.md states the same numbers."""

MEGABYTE = 1_000_000

CLIP_BYTES = 200 * MEGABYTE
CLIP_S = 600.0
CLIPS_AT_ONCE = 100
RECORDING_BYTES = 4000 * MEGABYTE
RECORDING_S = 12 * 3600.0
RECORDING_SAMPLES = 2_000_000_000
EXCERPT_S = 120.0
STREAM_MESSAGE_BYTES = 4 * MEGABYTE

_FORM_BYTES = CLIP_BYTES + MEGABYTE
_BODY_BYTES = {
    "/predict": CLIP_BYTES,
    "/detect": RECORDING_BYTES,
    "/studio/clips": _FORM_BYTES,
    "/studio/recordings": RECORDING_BYTES,
}


def body_limit(path: str) -> int:
    return _BODY_BYTES.get(path, MEGABYTE)
