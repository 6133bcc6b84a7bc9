"""The commands that go through recordings: detect and search."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.cli.arguments import (
    Commands,
    add_channel,
    add_clips,
    add_encoder,
    add_format,
    add_min_confidence,
    add_model,
    add_paths,
    command,
    positive,
    refuse,
)
from fewsound.cli.output import EVENT_COLUMNS, Failures, Record, print_records, say
from fewsound.errors import DataError
from fewsound.progress import counted

if TYPE_CHECKING:
    from fewsound.detection import Scanned


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "detect",
        detect,
        "find the classes in long recordings, with their times",
        [
            "fewsound detect home.fewsound night.flac",
            "fewsound detect owls.fewsound survey/ --format raven -o results/",
            "fewsound detect owls.fewsound survey/ -o results/ --channel 2 --clips heard/",
            "fewsound detect owls.fewsound /data/survey -o results/ --cluster tcp://scheduler:8786",
        ],
    )
    add_model(parser)
    add_paths(parser)
    add_format(parser, "raven", "audacity")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FOLDER",
        help="write a file for each recording (CSV by default), one table and one page; run again to resume",
    )
    parser.add_argument(
        "--timezone",
        type=_zone,
        metavar="ZONE",
        help="show the page's hours in this zone, such as Europe/Oslo",
    )
    add_clips(parser)
    add_channel(parser)
    add_min_confidence(parser)
    parser.add_argument("--cluster", metavar="ADDRESS", help="run on the workers of this Dask scheduler")

    parser = command(
        commands,
        "search",
        search,
        "find the moments in recordings that are closest to one clip",
        ["fewsound search hoot.wav survey/", "fewsound search hoot.wav survey/ --top 50 --clips to-review/"],
    )
    parser.add_argument("query", metavar="CLIP", help="one example of the sound")
    add_paths(parser)
    parser.add_argument(
        "--top", type=positive, default=20, metavar="N", help="how many moments (default: 20)"
    )
    parser.add_argument("--clips", type=Path, metavar="FOLDER", help="also write each moment as a WAV file")
    add_channel(parser)
    add_encoder(parser)
    add_format(parser)


def detect(arguments: argparse.Namespace) -> int:
    from fewsound.audio.finding import as_path
    from fewsound.classifier import Classifier
    from fewsound.survey.clips import SurveyClips
    from fewsound.survey.detecting import Survey
    from fewsound.survey.found import archive_root

    output, channel = arguments.output, arguments.channel
    if not output:
        refuse(arguments, "without -o, which writes the page", ["--timezone"])
    elif arguments.format == "table" and "format" in arguments.given:
        arguments.parser.error("--format table is for the screen; with -o, use csv, jsonl, raven or audacity")
    elif output.is_file() or output.suffix.lower() in (".csv", ".txt", ".jsonl", ".tsv"):
        raise DataError(f"-o takes a folder; for a single file, use > {output}")
    failures, inputs = Failures(), [as_path(path) for path in arguments.paths]
    clips = arguments.clips and SurveyClips(arguments.clips, inputs, channel, failures.report)
    paths = list(dict.fromkeys(failures.find_audio(arguments.paths)))
    if arguments.format == "audacity" and len(paths) > 1 and not output:
        raise DataError("an Audacity label file is for one recording; add -o FOLDER to get one for each")
    if output and not any(map(os.path.exists, paths)):  # an unplugged disk must not empty the summary
        raise DataError(f"{', '.join(arguments.paths)}: found no recording, so {output} is left as it is")
    classifier = Classifier.load(arguments.model, arguments.encoder)
    survey = Survey(classifier, failures.report, arguments.min_confidence, channel, arguments.cluster)
    if output:
        form = "csv" if arguments.format == "table" else arguments.format
        survey.fill(output, form, archive_root(inputs), paths, arguments.timezone, clips)
    else:
        _print(clips.cutting(survey.scan(paths)) if clips else survey.scan(paths), arguments.format, channel)
    if clips:
        before = f", beside {clips.earlier:,} that an earlier run cut" if clips.earlier else ""
        say(f"Wrote {counted(clips.written, 'clip')} to {clips.path}{before}.")
    return failures.exit_status


def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise argparse.ArgumentTypeError(
            f"expected a name such as Europe/Oslo or UTC, not {name!r}"
        ) from error


def _print(scans: "Iterable[Scanned]", form: str, channel: int | None) -> None:
    from fewsound.annotations.events import EventWriter

    if form == "table":
        print_records(_records(scans), ["path", *EVENT_COLUMNS], form)
        return
    writer = EventWriter(form, channel)
    print(writer.header, end="")
    for scanned in scans:
        path = str(Path(scanned.name).absolute()) if form == "raven" else scanned.name
        rows = writer.rows(scanned.events, path, scanned.rate / 2, scanned.seconds, scanned.expansion)
        print(rows, end="", flush=True)  # a killed run keeps the recordings that it finished


def _records(scans: "Iterable[Scanned]") -> Iterator[Record]:
    for scanned in scans:
        yield from ({"path": scanned.name, **vars(event)} for event in scanned.events)
        sys.stdout.flush()


def search(arguments: argparse.Namespace) -> int:
    from fewsound.detection import searching

    failures = Failures()
    paths = failures.find_audio(arguments.paths)
    matches = searching.search(
        arguments.query,
        paths,
        top=arguments.top,
        encoder=arguments.encoder,
        channel=arguments.channel,
        on_error=failures.report,
    )
    records = [vars(match) | {"path": str(match.path)} for match in matches]
    print_records(records, ["path", "start", "end", "similarity", "time"], arguments.format)
    if arguments.clips and matches:
        written = searching.write_clips(matches, arguments.clips, arguments.channel)
        say(f"Wrote {counted(len(written), 'clip')} to {arguments.clips}.")
        say(f"Delete the wrong ones, then: fewsound add MODEL LABEL {arguments.clips}")
    return failures.exit_status
