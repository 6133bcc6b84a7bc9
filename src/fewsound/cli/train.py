"""`fewsound train`"""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from fewsound.cli.arguments import Commands, add_annotations, command, positive, refuse, refuse_all_but
from fewsound.errors import require_extra

if TYPE_CHECKING:
    from fewsound.training.settings import Settings

BACKBONES = "whisper-tiny, -base or -small, ecapa, wav2vec2, hubert, wavlm, ast, clap, a Hub id or a folder"


def register(commands: Commands) -> None:
    examples = [
        "fewsound train calls/ -o calls-encoder",
        "fewsound train calls.csv --method sshlo --backbone whisper-base -o calls-encoder",
        "fewsound fit examples/ --encoder calls-encoder -o birds.fewsound",
    ]
    parser = command(
        commands, "train", run, "train an encoder for your own domain on labelled classes", examples
    )
    parser.add_argument(
        "data", metavar="DATA", help="a folder for each class, a CSV manifest, or annotated recordings"
    )
    add_annotations(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="FOLDER", help="the same command resumes here"
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace another run's encoder or checkpoint"
    )
    parser.add_argument(
        "--backbone",
        help=f"a preset, or {BACKBONES} (default: default for whiten, whisper-tiny for the others)",
    )
    parser.add_argument(
        "--method",
        help="whiten (default), or by gradient descent: sshlo (default if the backbone or an option needs "
        "descent), sslo, tslo, sshlo-without-ce, sshlo-without-cl, protonet, matching, episodic-sslo, "
        "episodic-tslo, episodic-sshlo",
    )
    parser.add_argument(
        "--fixed",
        dest="adapt_backbone",
        action="store_const",
        const=False,
        help="leave the backbone as it is",
    )
    parser.add_argument("--samples-per-class", type=positive, metavar="N", help="at most N (default: all)")
    parser.add_argument("--batch-size", type=positive, metavar="N", help="(default: 10)")
    parser.add_argument(
        "--ways", type=positive, metavar="N", help="classes in a training episode (default: 5)"
    )
    parser.add_argument(
        "--shots", type=positive, metavar="N", help="support clips of each (default: what fills a batch)"
    )
    parser.add_argument(
        "--transform", help="none, l2n or cl2n, applied to the encoder's vectors (default: cl2n)"
    )
    parser.add_argument(
        "--semitones", type=float, metavar="X", help="the largest pitch shift (default: 1; the thesis: 15)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="(default: 0)")
    add_optimisation(parser)


def add_optimisation(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("optimisation")
    group.add_argument("--epochs", type=positive, metavar="N", help="of each stage (default: 20)")
    group.add_argument(
        "--learning-rate", type=float, metavar="X", help="of the MLP and heads (default: 3e-4)"
    )
    group.add_argument(
        "--backbone-learning-rate",
        type=float,
        metavar="X",
        help="(default: 3e-4 for ECAPA, 1e-5 for the others)",
    )
    group.add_argument("--weight-decay", type=float, metavar="X", help="(default: 1e-4)")
    group.add_argument("--temperature", type=float, metavar="X", help="of NT-Xent (default: 0.75)")
    group.add_argument(
        "--random-mlp", action="store_true", help="do not start the MLP from principal directions"
    )
    group.add_argument(
        "--normalise-variance", action="store_true", help="of ECAPA's filterbank, as in the thesis"
    )
    group.add_argument("--device", help="cpu, cuda or cuda:N (default: cuda if there is one)")
    group.add_argument("--precision", help="mixed or full (default: mixed where it is faster)")


def settings_from(arguments: argparse.Namespace) -> "Settings":
    from fewsound.training.run import settings_for
    from fewsound.training.settings import Settings

    given = {field.name: getattr(arguments, field.name, None) for field in fields(Settings)}
    given = {name: value for name, value in given.items() if value != arguments.parser.get_default(name)}
    return settings_for(arguments.backbone, **given)


def flag_of(setting: str) -> str:
    return f"--{setting.replace('_', '-')}"


def _refuse_unused(arguments: argparse.Namespace, settings: "Settings") -> None:
    if settings.method == "whiten":
        honoured = "--output --overwrite --annotations --backbone --method --fixed --samples-per-class --seed"
        refuse_all_but(arguments, "with --method whiten", [*honoured.split(), "--normalise-variance"])
        return
    require_extra("train", "torch", "transformers")
    from fewsound.training.methods import unused_settings

    for setting, reason in unused_settings(settings).items():
        refuse(arguments, reason, [flag_of(setting)])


def run(arguments: argparse.Namespace) -> None:
    from fewsound.training import train

    settings = settings_from(arguments)
    _refuse_unused(arguments, settings)
    trained = train(
        arguments.data,
        arguments.output,
        backbone=arguments.backbone,
        settings=settings,
        annotations=arguments.annotations,
        overwrite=arguments.overwrite,
    )
    epoch = f" at epoch {trained.best_epoch}" if trained.best_epoch else ""
    others = {"untrained": trained.untrained_accuracy, trained.preset: trained.preset_accuracy}
    if settings.method == "whiten" and arguments.backbone in (None, trained.preset):
        del others["untrained"]  # it began from the preset
    beside = ", ".join(f"{name} {score:.3f}" for name, score in others.items() if score is not None)
    print(
        f"{trained.folder}: {trained.validation_ways}-way 1-shot validation accuracy "
        f"{trained.validation_accuracy:.3f}{epoch} ({beside})"
    )
