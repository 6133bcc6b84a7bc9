"""The detection peers, each with its own features and scores. docs/figures.md says how to install them."""

import sys
from bisect import bisect
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.signal import find_peaks

from fewsound import Event
from fewsound.parallel import map_ordered

HAS_MAAD, HAS_LOCAL_WAKE = (find_spec(name) is not None for name in ("maad", "lwake"))
_SPEC = find_spec("openwakeword")  # from 0.6 on, its wheel holds no models
HAS_OPEN_WAKE_WORD = _SPEC is not None and any(Path(_SPEC.origin).parent.rglob("*.onnx"))

LEAST_CORRELATION = 0.1
RATE = 16000
BUFFER, SLIDE, WAKE_THRESHOLD = 2 * RATE, RATE // 4, 0.1  # local-wake's defaults, and its README's threshold


def _best_of_overlapping(events):
    """Calls in a series may touch, so events may share their first and last eighths."""
    kept, edges = [], []
    for event in sorted(events, key=lambda event: -event.confidence):
        margin = (event.end - event.start) / 8
        at = bisect(edges, event.start + margin)
        if at % 2 == 0 and at == bisect(edges, event.end - margin):
            edges[at:at] = event.start + margin, event.end - margin
            kept.append(event)
    return sorted(kept, key=lambda event: event.start)


def _overlap(event, mark):
    return event.start < mark.end and mark.start < event.end


def _maad_spectrogram(samples, rate, window):
    from maad.sound import spectrogram

    return spectrogram(samples, rate, nperseg=window, mode="amplitude")[:2]


def _maad_peaks(image, template, times, apart):
    from maad.rois import template_matching

    _, rois = template_matching(image.astype(float), template, times, None, LEAST_CORRELATION, apart)
    return zip(rois.peak_time, rois.xcorrcoef, strict=True)


def _lean_spectrogram(samples, rate, window):
    pieces = sliding_window_view(samples, window)[:: window // 2] * np.hanning(window).astype(np.float32)
    return np.abs(rfft(pieces)[:, :-1]).T, (1 + np.arange(len(pieces))) * window / 2 / rate


def _lean_peaks(image, template, times, apart):
    """Normalised cross-correlation as one float32 matrix product and running sums."""
    width, centred = template.shape[1], template - template.mean()
    count, image = len(times) - width + 1, image - image.mean()
    products = sum(row[at : at + count] for at, row in enumerate(centred.T @ image))
    sums, squares = (
        np.convolve(each, np.ones(width), "valid")
        for each in (image.sum(axis=0), np.einsum("ft,ft->t", image, image))
    )
    scores = products / np.sqrt(np.maximum(squares - sums**2 / template.size, 1e-9) * (centred**2).sum())
    peaks, _ = find_peaks(scores, LEAST_CORRELATION, distance=max(apart / (times[1] - times[0]), 1))
    return zip(times[peaks + width // 2].tolist(), scores[peaks].tolist(), strict=True)


MAAD, LEAN = (_maad_spectrogram, _maad_peaks), (_lean_spectrogram, _lean_peaks)


def cross_correlation(teach, steps=MAAD):
    """Template matching by scikit-maad, or in lean NumPy, with every mark in `teach` as a template."""
    spectrogram, peaks = steps
    marks = [(at, mark) for at, span in enumerate(teach) for mark in span.marks]
    rate, length = min(span.sound.rate for span in teach), np.median([m.end - m.start for _, m in marks])
    window = 2 ** round(np.log2(np.clip(length / 8, 0.0004, 0.032) * rate))
    hop, hz = window // 2, np.arange(window // 2) * rate / window

    def analysed(sound):
        amplitudes, times = spectrogram(sound.at_rate(rate).samples, rate, window)
        return np.log(amplitudes + 1e-9), times

    def cut(image, mark, margin=0):
        first, last = (round(at * rate / hop) - 1 for at in (mark.start - margin, mark.end + margin))
        return image[:, max(first, 0) : max(last, 1) + 1]

    taught = [analysed(span.sound) for span in teach]
    if all(mark.high_hz for _, mark in marks):
        low, high = min(mark.low_hz or 0 for _, mark in marks), max(mark.high_hz for _, mark in marks)
    else:  # wherever the marks rise over the background: a tighter band did worse
        quiet = [np.quantile(image, 0.25, axis=1) for image, _ in taught]
        rise = sum(np.log(np.exp(cut(taught[at][0], mark)).mean(axis=1)) - quiet[at] for at, mark in marks)
        low, high = hz[rise >= rise.min() + np.ptp(rise) / 10][[0, -1]].tolist()
    band = (low - hz[1] <= hz) & (hz <= high + hz[1])

    def cleaned(image):
        """Clipped at the median, or the dips in the noise would count for as much as the call."""
        return np.maximum(image[band], np.median(image[band]))

    templates = [cut(cleaned(taught[at][0]), mark, length / 8) for at, mark in marks]

    def matches(image, times):
        """Each match, after the mark whose template made it."""
        image = cleaned(image)
        for template, (_, mark) in zip(templates, marks, strict=True):
            if template.shape[1] < len(times):
                half = (mark.end - mark.start) / 2
                for at, score in peaks(image, template, times, max(half, window / rate)):
                    yield mark, Event(max(at - half, 0), at + half, mark.label, score, low, high)

    right, wrong = [], [LEAST_CORRELATION]
    for span, analysis in zip(teach, taught, strict=True):
        found = list(matches(*analysis))
        wrong += [e.confidence for _, e in found if not any(_overlap(e, mark) for mark in span.marks)]
        for mark in span.marks:
            scores = [e.confidence for source, e in found if source is not mark and _overlap(e, mark)]
            right.append(max(scores, default=LEAST_CORRELATION))
    # Calls to come are less alike than the marks, so go below their usual score if nothing else is there.
    threshold = float(np.clip(max(wrong), 0.8 * np.median(right), np.median(right)))

    def detect(sound):
        if sound.seconds * rate < 3 * window:  # too short for a spectrogram
            return []
        events = _best_of_overlapping(event for _, event in matches(*analysed(sound)))
        scaled = np.interp([event.confidence for event in events], [0, threshold, 1], [0, 500, 1000])
        # Rounded down, so that no near miss reaches 0.5.
        return [replace(e, confidence=int(each) / 1000) for e, each in zip(events, scaled, strict=True)]

    return detect


@cache
def _local_wake_model():
    """Its network with dilations for its strides in time, so that overlapping buffers share their work.

    A frame then comes every 10 ms, and every eighth from a buffer's start is what it gives for that buffer.
    """
    import onnx
    import onnxruntime

    model, step = onnx.load(files("lwake.models") / "speech-embedding.onnx"), 1
    for node in model.graph.node:
        given = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type in ("Conv", "MaxPool") and given["kernel_shape"].ints[0] > 1:
            if "dilations" in given:
                node.attribute.remove(given["dilations"])
            node.attribute.append(onnx.helper.make_attribute("dilations", [step, 1]))
            step *= given["strides"].ints[0]
            given["strides"].ints[0] = 1
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def _local_wake_distances(samples, templates):
    """Its `dtw_cosine_normalized_distance`, from each template to every buffer in `samples` at once."""
    frames = _local_wake_model().run(None, {"samples:0": samples[None]})[0][0, :, 0].astype(float)
    frames /= np.linalg.norm(frames, axis=1, keepdims=True)
    buffers = 8 * np.arange(16)[:, None] + np.arange(0, len(samples) - BUFFER + 1, SLIDE) // 160
    distances = []
    for template in templates:
        # Not `@`, whose threads would fight the pool's.
        costs = 1 - np.einsum("dt,fd->tf", template / np.linalg.norm(template, axis=0), frames)[:, buffers]
        total = costs[0].cumsum(axis=0)
        for cost in costs[1:]:
            total[1:] = np.minimum(total[1:], total[:-1])
            total += cost
            for at in range(1, len(total)):
                np.minimum(total[at], total[at - 1] + cost[at], out=total[at])
        distances.append(total[-1] / (len(costs) + len(total)))
    return np.array(distances)


def _allow_local_wake():
    try:
        import sounddevice  # noqa: F401
    except (ImportError, OSError):  # it needs PortAudio to be imported, but no microphone is opened here
        sys.modules["sounddevice"] = ModuleType("sounddevice")


def local_wake_listen(folder, samples):
    """Its own `listen`, on the examples in `folder`, with `samples` for a microphone."""
    _allow_local_wake()
    from lwake.listen import listen

    blocks = iter(samples.reshape(-1, SLIDE, 1))
    microphone = SimpleNamespace(samplerate=RATE, read=lambda _: (next(blocks), False))
    with suppress(StopIteration):
        listen(folder, WAKE_THRESHOLD, callback=lambda *_: None, stream=microphone)


def local_wake_one_pass(samples):
    """Its model alone, with no matching, on 30 s at a time."""
    _allow_local_wake()
    from lwake.features import extract_embedding_features

    return [extract_embedding_features(y=part) for part in samples.reshape(-1, 30 * RATE)]


def local_wake(examples, padding_s=0.5):
    """local-wake's buffers against each phrase's median example, which does far better than the nearest.

    Its recorder only trims (`padding_s=0`), but a whole 2 s buffer matches a trimmed phrase badly.
    """
    _allow_local_wake()
    from lwake.features import extract_embedding_features
    from lwake.record import MIN_SAMPLES, pad_audio, trim_silence_with_vad

    def template(samples, rate):
        padded = np.pad(trim_silence_with_vad(samples[:, None], rate)[:, 0], round(padding_s * rate))
        return extract_embedding_features(y=pad_audio(padded[:, None], MIN_SAMPLES)[:, 0])

    labels, templates = list(examples), [template(*clip) for clips in examples.values() for clip in clips]
    firsts = np.cumsum([len(clips) for clips in examples.values()])[:-1]

    def detect(samples):
        # Only full buffers: the zeros that its first ones hold would match the templates' padding.
        padded, step = np.pad(np.float32(samples), (0, max(BUFFER - len(samples), 0))), 30 * RATE
        parts = (padded[at : at + step + BUFFER - SLIDE] for at in range(0, len(padded) - BUFFER + 1, step))
        each = np.hstack(list(map_ordered(lambda part: _local_wake_distances(part, templates), parts)))
        distances = np.array([np.median(own, axis=0) for own in np.split(each, firsts)])
        confidences = WAKE_THRESHOLD / (WAKE_THRESHOLD + distances.min(axis=0).clip(0))
        # It clears its buffer on waking. Keeping the best in a buffer's length does so for any threshold.
        events = []
        for at in find_peaks(np.pad(confidences, 1), distance=BUFFER // SLIDE)[0] - 1:
            start, label = int(at) * SLIDE / RATE, labels[distances[:, at].argmin()]
            events.append(Event(start, start + BUFFER / RATE, label, float(confidences[at])))
        return events

    return detect


def open_wake_word_false_alarms(samples):
    """Each bundled model's activations at its default threshold. None is for a phrase of `wake_phrases`."""
    from openwakeword import Model

    model, frame = Model(inference_framework="onnx"), 1280
    # It copies this whole buffer for every frame, and reads only the last 110 ms.
    model.preprocessor.raw_data_buffer = deque(maxlen=2 * frame)
    pcm, times = (np.clip(samples, -1, 1) * 32767).astype(np.int16), defaultdict(list)
    for at in range(0, len(pcm) - frame + 1, frame):
        for label, score in model.predict(pcm[at : at + frame]).items():
            if score >= 0.5:
                times[model.get_parent_model_from_label(label)].append(at / RATE)
    # One activation lasts several frames, so a new one needs a second without any.
    return {name: int(np.sum(np.diff(times[name], prepend=-np.inf) > 1)) for name in model.models}
