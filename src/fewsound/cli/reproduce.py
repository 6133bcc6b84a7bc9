"""`fewsound reproduce`"""

import argparse
from functools import partial

from fewsound.cli.arguments import Commands, command, positive, refuse, refuse_all_but
from fewsound.cli.train import BACKBONES, add_optimisation, flag_of, settings_from


def register(commands: Commands) -> None:
    examples = [
        "fewsound reproduce",
        "fewsound reproduce --backbone whisper-tiny --data corpora/ --tables 5.5 5.12 --seeds 0 1 2",
        "fewsound reproduce --backbone whisper-tiny --methods protonet matching episodic-sshlo",
        "fewsound reproduce --merge laptop.csv server.csv --report-only",
    ]
    summary = "run tables 5.5 to 5.12 of the thesis behind fewsound, or a part, on any backbone"
    parser = command(commands, "reproduce", run, summary, examples)
    parser.add_argument(
        "-o",
        "--output",
        default="reproduction",
        metavar="FOLDER",
        help="resumes here (default: reproduction)",
    )
    parser.add_argument("--backbone", default="ecapa", help=f"{BACKBONES} (default: ecapa)")
    parser.add_argument("--data", metavar="FOLDER", help="holds the corpora (default: download them, 3 GB)")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0], metavar="N", help="(default: 0)")
    parser.add_argument(
        "--episodes", type=positive, default=10_000, metavar="N", help="to test (default: 10000)"
    )
    parser.add_argument(
        "--report-only", action="store_true", help="train nothing; write the files from what is done"
    )
    parser.add_argument(
        "--merge",
        nargs="+",
        default=(),
        metavar="CSV",
        help="take finished runs from these results.csv files",
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers do the runs")
    part = parser.add_argument_group("a part of the grid (default: all that the thesis has)")
    part.add_argument("--tables", nargs="+", default=(), metavar="T", help="5.5 to 5.12")
    part.add_argument("--datasets", nargs="+", default=(), metavar="D", help="esc50, speech_commands")
    part.add_argument("--samples-per-class", dest="clips", type=int, nargs="+", default=(), help="5, 10, 15")
    part.add_argument("--batch-sizes", type=int, nargs="+", default=(), metavar="N", help="10, 30")
    part.add_argument("--modes", nargs="+", default=(), metavar="M", help="fixed, adapted")
    part.add_argument(
        "--methods", nargs="+", default=(), metavar="M", help="as for train, untrained, standardised"
    )
    add_optimisation(parser)


def run(arguments: argparse.Namespace) -> None:
    from fewsound.survey.cluster import map_on_cluster
    from fewsound.training.reproduction import Selection, merge_results, reproduce, write_report
    from fewsound.training.reproduction.results import OPTIMISATION
    from fewsound.training.reproduction.runner import optimisation_used

    selection = Selection(
        arguments.tables,
        arguments.datasets,
        arguments.clips,
        arguments.batch_sizes,
        arguments.modes,
        arguments.methods,
    )
    if arguments.report_only:
        refuse_all_but(arguments, "with --report-only", ["--report-only", "--output", "--merge"])
    else:
        used = optimisation_used(selection.runs())
        refuse(
            arguments, "on the selected runs", [flag_of(name) for name in OPTIMISATION if name not in used]
        )
    if arguments.merge:
        merge_results(arguments.output, arguments.merge)
    if not arguments.report_only:
        reproduce(
            arguments.output,
            backbone=arguments.backbone,
            data=arguments.data,
            selection=selection,
            seeds=arguments.seeds,
            episodes=arguments.episodes,
            settings=settings_from(arguments),
            map_elsewhere=partial(map_on_cluster, address=arguments.cluster) if arguments.cluster else None,
        )
    print(*write_report(arguments.output), sep="\n")
