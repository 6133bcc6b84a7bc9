import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.cli.arguments import (
    Commands,
    add_channel,
    add_clips,
    add_format,
    add_min_confidence,
    add_model,
    add_paths,
    command,
    refuse,
)
from fewsound.cli.output import EVENT_COLUMNS, Failures, Record, counted, print_records, say
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.detection import Scanned


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "detect",
        run,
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


def run(arguments: argparse.Namespace) -> int:
    from fewsound.audio.finding import as_path
    from fewsound.classifier import Classifier
    from fewsound.survey.clips import ClipsFolder
    from fewsound.survey.detecting import scan_archive

    output, channel, min_confidence = arguments.output, arguments.channel, arguments.min_confidence
    if not output:
        refuse(arguments, "without -o, which writes the page", ["--timezone"])
    elif arguments.format == "table" and "format" in arguments.given:
        arguments.parser.error("--format table is for the screen; with -o, use csv, jsonl, raven or audacity")
    elif output.is_file() or output.suffix.lower() in (".csv", ".txt", ".jsonl", ".tsv"):
        raise DataError(f"-o takes a folder; for a single file, use > {output}")
    failures, inputs = Failures(), [as_path(path) for path in arguments.paths]
    clips = arguments.clips and ClipsFolder(arguments.clips, inputs, channel, failures.report)
    paths = list(dict.fromkeys(failures.find_audio(arguments.paths)))
    if arguments.format == "audacity" and len(paths) > 1 and not output:
        raise DataError("an Audacity label file is for one recording; add -o FOLDER to get one for each")
    if output and not any(map(os.path.exists, paths)):  # an unplugged disk must not empty the summary
        raise DataError(f"{', '.join(arguments.paths)}: found no recording, so {output} is left as it is")
    classifier = Classifier.load(arguments.model, arguments.encoder)
    scan = partial(
        scan_archive,
        detector=classifier.detector,
        min_confidence=min_confidence,
        channel=channel,
        cluster=arguments.cluster,
        on_error=failures.report,
    )
    if output:
        from fewsound.report.survey import survey_html
        from fewsound.survey.found import archive_root
        from fewsound.survey.results import SurveyFolder
        from fewsound.survey.tally import Tally

        form = "csv" if arguments.format == "table" else arguments.format
        settings = {"classifier": classifier.fingerprint, "--min-confidence": min_confidence}
        folder = SurveyFolder(output, archive_root(inputs), form, channel, settings)
        events, recordings = folder.complete(paths, scan, failures.report)
        if recordings:
            say(f"Found {counted(events, 'event')} in {counted(recordings, 'recording')}.")
        table = folder.sum_up(tally := Tally(classifier.labels, arguments.timezone), clips)
        page = folder.write_page(survey_html(tally, min_confidence, channel))
        say(f"In all, {counted(tally.events, 'event')}: {table} lists them, and {page} shows them.")
    else:
        _print(clips.cutting(scan(paths)) if clips else scan(paths), arguments.format, channel)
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
