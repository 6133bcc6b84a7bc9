"""Which 20 ms frames of a clip hold sound. It is a graph, so that exported classifiers do the same."""

from fewsound.encoders.graph import FLOAT, Graph
from fewsound.encoders.whisper.recipe import FRAME_SAMPLES, Trimming

PEAK = 0.5
_SMOOTHING_FRAMES = 5
_FLOOR_QUANTILE_DIVISOR = 5
_ABOVE_FLOOR = 4.0
_NEVER_QUIET = 3e-3  # within 25 dB of the loudest frame


def levelled_frames(g: Graph, waveform: str) -> str:
    """[samples] to [frames, 320], with no offset and a fixed peak, so that gain does not matter."""
    centred = g.Sub(waveform, g.ReduceMean(waveform))
    scaled = g.Mul(centred, g.Div(PEAK, g.Max(g.ReduceMax(g.Abs(centred)), 1e-9)))
    to_whole_frames = g.Concat([0], g.Mod(g.Neg(g.length(waveform)), [FRAME_SAMPLES]), axis=0)
    return g.Reshape(g.Pad(scaled, to_whole_frames), [-1, FRAME_SAMPLES])


def frame_energy(g: Graph, frames: str) -> str:
    """[frames, 320] to [frames], smoothed."""
    power = g.Reshape(g.ReduceMean(g.Mul(frames, frames), [1]), [1, 1, -1])
    reach = _SMOOTHING_FRAMES // 2
    smooth = g.AveragePool(power, kernel_shape=[_SMOOTHING_FRAMES], pads=[reach, reach], count_include_pad=1)
    return g.Max(g.Reshape(smooth, [-1]), 0.0)


def sounding_frames(g: Graph, waveform: str, trimming: Trimming) -> str:
    """The levelled frames, less those that are both far below the loudest and near the clip's own floor."""
    frames = levelled_frames(g, waveform)
    energy = frame_energy(g, frames)
    count, loudest = g.length(energy), g.ReduceMax(energy)
    quietest, _ = g.node("TopK", [energy, g.Max(g.Div(count, [_FLOOR_QUANTILE_DIVISOR]), [1])], 2, largest=0)
    threshold = g.Min(g.Mul(g.ReduceMax(quietest), _ABOVE_FLOOR), g.Mul(loudest, _NEVER_QUIET))
    threshold = g.Max(threshold, g.Mul(loudest, 10 ** (-trimming.always_quiet_db / 10)))
    reach = trimming.margin_frames
    nearby = g.MaxPool(g.Reshape(energy, [1, 1, -1]), kernel_shape=[2 * reach + 1], pads=[reach, reach])
    keep = g.GreaterOrEqual(g.Reshape(nearby, [-1]), threshold)
    keep = g.Or(keep, g.LessOrEqual(count, [trimming.untouched_frames]))
    kept = g.Gather(frames, g.Reshape(g.NonZero(keep), [-1]))
    missing = g.Max(g.Sub([trimming.min_frames], g.length(kept)), [0])
    return g.Pad(kept, g.Concat([0, 0], missing, [0], axis=0))


def sounding_model(trimming: Trimming) -> bytes:
    """`waveform` to `sounding`, for encoders that are not built here."""
    g = Graph()
    frames = sounding_frames(g, g.input("waveform", FLOAT, ["samples"]), trimming)
    return bytes(g.model({"sounding": (g.Reshape(frames, [-1]), FLOAT, ["kept"])}).SerializeToString())
