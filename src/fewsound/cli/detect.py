import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fewsound.cli.arguments import Commands, add_format, add_model, add_paths, command
from fewsound.cli.events import EVENT_COLUMNS, add_min_confidence
from fewsound.cli.failures import Failures
from fewsound.cli.output import Record, counted, print_records, say
from fewsound.errors import DataError

if TYPE_CHECKING:
    from fewsound.detection import Detector, Scanned


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "detect",
        run,
        "find the classes in long recordings, with their times",
        [
            "fewsound detect home.fewsound night.flac",
            "fewsound detect owls.fewsound survey/ --format raven -o results/",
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
        help="write a file for each recording, as CSV by default; run again to resume",
    )
    add_min_confidence(parser)
    parser.add_argument("--cluster", metavar="ADDRESS", help="run on the workers of this Dask scheduler")


def run(arguments: argparse.Namespace) -> int:
    from fewsound.classifier import Classifier

    if arguments.output and arguments.format == "table" and "format" in arguments.given:
        arguments.parser.error("--format table is for the screen; with -o, use csv, jsonl, raven or audacity")
    failures = Failures()
    paths = list(dict.fromkeys(failures.find_audio(arguments.paths)))
    if arguments.format == "audacity" and len(paths) > 1 and not arguments.output:
        raise DataError("an Audacity label file is for one recording; add -o FOLDER to get one for each")
    state = Classifier.load(arguments.model, arguments.encoder).state
    detector = state.detector
    if arguments.output:
        _fill_folder(arguments, detector, state.fingerprint, paths, failures)
    else:
        _print(_scans(arguments, detector, paths, failures), arguments.format)
    return failures.exit_status


def _scans(
    arguments: argparse.Namespace, detector: "Detector", paths: Sequence[Path], failures: Failures
) -> "Iterator[Scanned]":
    from fewsound.detection import scan_each
    from fewsound.progress import progress
    from fewsound.survey.detecting import scan_on_cluster

    if arguments.cluster and paths:
        scans = scan_on_cluster(detector, paths, arguments.min_confidence, arguments.cluster)
    else:
        scans = scan_each(detector, paths, arguments.min_confidence)
    for scanned in progress(scans, len(paths), "detecting"):
        if scanned.error:
            failures.report(scanned.error)
        else:
            yield scanned


def _fill_folder(
    arguments: argparse.Namespace, detector: "Detector", model: str, paths: Sequence[Path], failures: Failures
) -> None:
    from fewsound.audio.finding import as_path
    from fewsound.survey.results import ResultsFolder

    if arguments.output.is_file() or arguments.output.suffix.lower() in (".csv", ".txt", ".jsonl", ".tsv"):
        raise DataError(f"-o takes a folder; for a single file, use > {arguments.output}")
    form = "csv" if arguments.format == "table" else arguments.format
    settings = {"classifier": model, "--min-confidence": arguments.min_confidence}
    folder = ResultsFolder(arguments.output, [as_path(path) for path in arguments.paths], form, settings)
    left, done = [], 0
    for path in paths:
        with failures.carrying_on():
            if folder.is_done(path):
                done += 1
            else:
                left.append(path)
    if done:
        say(f"Already done: {counted(done, 'recording')}.")
    events = recordings = 0
    for scanned in _scans(arguments, detector, left, failures):
        with failures.carrying_on():
            folder.write(Path(scanned.name), scanned)
            events, recordings = events + len(scanned.events), recordings + 1
    say(f"Found {counted(events, 'event')} in {counted(recordings, 'recording')}; see {arguments.output}.")


def _print(scans: "Iterable[Scanned]", form: str) -> None:
    from fewsound.annotations.writing import RavenTable, to_audacity

    if form == "raven":
        table = RavenTable()
        print(table.header, end="")
        for scanned in scans:
            path = str(Path(scanned.name).absolute())
            rows = table.rows(scanned.events, path, scanned.rate / 2, scanned.seconds, scanned.expansion)
            print(rows, end="", flush=True)
    elif form == "audacity":
        for scanned in scans:
            print(to_audacity(scanned.events, scanned.expansion), end="")
    else:
        print_records(_records(scans), ["path", *EVENT_COLUMNS], form)


def _records(scans: "Iterable[Scanned]") -> Iterator[Record]:
    for scanned in scans:
        yield from ({"path": scanned.name, **vars(event)} for event in scanned.events)
        sys.stdout.flush()  # a killed run keeps the recordings that it finished
