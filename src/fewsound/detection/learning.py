"""A detector from examples: how each class is best heard, and what it must not be taken for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import TypeVar

import numpy as np

from fewsound.audio.recording import Recording
from fewsound.audio.sound import Excerpt, Sound, in_context
from fewsound.detection.calls import Call, learn_call
from fewsound.detection.matches import Match, Template
from fewsound.detection.occurrences import Occurrence, band_of, bursts_in, joined
from fewsound.detection.phrases import learn_phrases
from fewsound.detection.scanning import matches_in
from fewsound.detection.textures import learn_texture
from fewsound.encoders.embedding import embed
from fewsound.encoders.protocol import Encoder, view_of
from fewsound.encoders.unrelated import has_unrelated
from fewsound.parallel import map_ordered, one_blas_thread

T = TypeVar("T")
Later = Callable[[], Sound]
"""A clip that is decoded only if it is needed."""

_MAX_EXAMPLES, _MAX_OTHER_EXAMPLES, _OTHERS_EACH = 24, 200, 5
_LEAST_ODDS = -4.0  # of a match in other sound that is worth knowing
_ENCODER_LOW_HZ, _ENCODER_HIGH_HZ = 250, 7000  # outside these, it has few bands or none
_SPEECH_ABOVE_HZ, _PAUSE_IN_PHRASE_S, _LONGEST_S, _SPOKEN_SHARE = 200, 0.5, 4.0, 0.7
_VOICE_WEIGHT = 2.3  # the encoder gives a sentence a quarter for its words, and a third for its voice
_BRIEF_S = 0.12  # too short for the encoder's frames
_HELD_S, _WHISTLE_S = 0.4, 1.5
_TONAL, _EVEN, _STEREOTYPED = 0.88, 0.8, 0.45


@one_blas_thread()
def learn_templates(
    encoder: Encoder,
    classes: Mapping[str, Sequence[Later]],
    background: Sequence[Later] = (),
    false_accepts: int | None = None,
) -> list[Template]:
    """`false_accepts` is how many events of one class the background may give, had it not been learnt."""
    knows_surroundings = any(isinstance(clip(), Excerpt) for clip in background)
    templates = [
        template
        for label, clips in classes.items()
        for template in _learn_class(
            label, [clip() for clip in _some(clips, _MAX_EXAMPLES)], encoder, knows_surroundings
        )
    ]
    kinds = {template.label: type(template) for template in templates}
    templates = [
        template.beside([other for other in templates if type(other) is type(template)]).settle(encoder)
        for template in templates
    ]
    each = np.clip(_MAX_OTHER_EXAMPLES // len(classes), 1, _OTHERS_EACH) if len(classes) > 1 else 0
    others = [(label, clip) for label, clips in classes.items() for clip in _some(clips, each)]
    scanned = [*((None, clip) for clip in background), *_some(others, _MAX_OTHER_EXAMPLES)]

    def scan(item: tuple[str | None, Later]) -> list[Match]:
        label, clip = item
        others = [
            each
            for each in templates
            if label is None
            or (each.label != label and (type(each) is not kinds[label] or not len(each.centroid)))
        ]
        return _matches_in(clip(), others, encoder) if others else []

    wrong: dict[Template, dict[str | None, list[Match]]] = defaultdict(lambda: defaultdict(list))
    for (label, _), matches in zip(scanned, map_ordered(scan, scanned), strict=True):
        for match in matches:
            wrong[match.template][label].append(match)
    return [_refusing(each, wrong[each], false_accepts).settle(encoder) for each in templates]


def _some(items: Sequence[T], most: int) -> list[T]:
    """Evenly spread, and with the newest, which was likely added to put a mistake right."""
    return [
        items[at] for at in np.linspace(len(items) - 1, 0, min(most, len(items)))[::-1].round().astype(int)
    ]


def _learn_class(
    label: str, sounds: Sequence[Sound], encoder: Encoder, knows_surroundings: bool
) -> Sequence[Template]:
    """Words are a phrase. Sounds to be counted are calls, and a sample of what may go on is a texture."""
    bursts = [bursts_in(sound) for sound in sounds]
    wholes = list(map(joined, bursts))
    low_hz, high_hz = band_of(wholes)
    if has_unrelated(encoder) and low_hz < _ENCODER_HIGH_HZ:
        said = [joined(bursts_in(sound, _SPEECH_ABOVE_HZ), _PAUSE_IN_PHRASE_S) for sound in sounds]
        spoken = _spoken(said, encoder)
        if 2 * len(spoken) > len(said) and (phrases := learn_phrases(label, spoken, encoder)):
            return phrases

    def as_call() -> Call:
        calls = [call for own in bursts for call in _calls_in(own)]
        return learn_call(label, _some(calls, _MAX_EXAMPLES), knows_surroundings)

    seconds = np.median([whole.seconds for whole in wholes])
    is_hum = seconds > _WHISTLE_S and _most(own[0].is_tight and not own[0].marked for own in bursts)
    is_out_of_band = low_hz > _ENCODER_HIGH_HZ or (high_hz < _ENCODER_LOW_HZ and not is_hum)
    if is_out_of_band or seconds < (_LONGEST_S if _most(bool(each.marked) for each in wholes) else _BRIEF_S):
        return [as_call()]
    is_short_whistle = seconds < _WHISTLE_S and _most(
        len(own) == 1 and own[0].tonality > _TONAL for own in bursts
    )
    if is_short_whistle and (seconds < _HELD_S or not _most(whole.evenness > _EVEN for whole in wholes)):
        call = as_call()
        if seconds < _HELD_S or call.typical > _STEREOTYPED:  # an instrument's notes are not
            return [call]
    return [learn_texture(label, wholes, encoder)]


def _most(truths: Iterable[bool]) -> bool:
    return bool(np.mean(list(truths)) > 0.5)


def _spoken(examples: Sequence[Occurrence], encoder: Encoder) -> list[Occurrence]:
    """Those that are words by the encoder's own guess, which is the share of a vector that it gives them."""
    short = [each for each in examples if _BRIEF_S < each.seconds < _LONGEST_S]
    vectors = embed([each.sound for each in short], encoder)
    words, voices = ((view_of(encoder, name, vectors) ** 2).sum(axis=1) for name in ("words", "voices"))
    return list(compress(short, words + _VOICE_WEIGHT * voices > _SPOKEN_SHARE))


def _calls_in(bursts: Sequence[Occurrence]) -> Sequence[Occurrence]:
    """A clip that was cut to its call is that call, as a mark is. A longer one gives its loudest few."""
    whole = joined(bursts)
    if not whole.marked and len(bursts) < 3 and (whole.is_tight or whole.context.seconds < _BRIEF_S):
        return [Occurrence(whole.context, 0, whole.context.seconds)]
    return bursts[:3]


def _matches_in(sound: Sound, templates: Sequence[Template], encoder: Encoder) -> list[Match]:
    context, start, end = in_context(sound)
    found = chain.from_iterable(matches_in(Recording(context), templates, encoder, _LEAST_ODDS))
    return [match for match in found if start <= (match.start + match.end) / 2 < end]


def _refusing(
    template: Template, wrong: Mapping[str | None, Sequence[Match]], false_accepts: int | None
) -> Template:
    """All of the background is known to be something else. Another class's example may hold this one too."""
    scores = {label: sorted((match.score for match in own), reverse=True) for label, own in wrong.items()}
    highest = max(
        (own[0] if label is None else own[min(1, len(own) - 1)] for label, own in scores.items()),
        default=-np.inf,
    )
    template = template.refusing([match for own in wrong.values() for match in own], highest)
    if false_accepts is not None and len(scores.get(None, ())) > false_accepts:
        return replace(template, threshold=max(template.threshold, scores[None][false_accepts] + 0.01))
    return template
