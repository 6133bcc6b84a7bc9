import csv
import shutil
from dataclasses import astuple, replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from distributed import LocalCluster

from fewsound.audio import Sound, to_wav
from fewsound.backbones.ecapa import EcapaBackbone, EcapaShape
from fewsound.cli.main import main
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.training import Settings
from fewsound.training.corpora import SPEECH_COMMANDS
from fewsound.training.reproduction import Selection, merge_results
from fewsound.training.reproduction.claims import check_claims
from fewsound.training.reproduction.grid import Run, all_cells
from fewsound.training.reproduction.plots import colour_of
from fewsound.training.reproduction.report import as_markdown
from fewsound.training.reproduction.results import Result, SavedRuns, Score
from fewsound.training.reproduction.results_csv import COLUMNS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """Runs `reproduce` on a tiny ECAPA and a Speech Commands in which each word is a tone."""
    root, random = tmp_path_factory.mktemp("reproduce"), np.random.default_rng(0)
    words = [*SPEECH_COMMANDS.test, *SPEECH_COMMANDS.validation, *(f"word{n}" for n in range(24))]
    for index, word in enumerate(words):
        (root / "speech_commands" / word).mkdir(parents=True)
        for take in range(6):
            tone = np.sin(np.arange(1600) * (0.2 + index * 11 % 35 * 0.07)) * np.hanning(1600)
            sound = Sound((0.5 * tone + random.normal(0, 0.002, 1600)).astype(np.float32), 16_000)
            (root / "speech_commands" / word / f"s{take}_nohash_0.wav").write_bytes(to_wav(sound))
    torch.manual_seed(0)
    torch.save(EcapaBackbone(EcapaShape(32, 8, 8, 16)).state_dict(), root / "embedding_model.ckpt")
    common = f"--backbone {root} --data {root} --datasets speech_commands --episodes 200".split()
    return lambda output, more: main(["reproduce", "-o", str(output), *common, *more.split()])


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_writes_csv_tables_and_plots_and_resumes_run_by_run(command, tmp_path, capsys):
    part = "--samples-per-class 5 --methods sslo protonet untrained --epochs 1"
    assert command(tmp_path, part) == 0
    rows = rows_of(tmp_path / "results.csv")
    assert tuple(rows[0]) == COLUMNS
    assert len(rows) == 4 * 3
    assert all(float(row["accuracy"]) > 0.4 for row in rows if row["method"] == "untrained")
    five_shot = [row["accuracy"] for row in rows_of(tmp_path / "results-5-shot.csv")]
    assert [row["accuracy"] for row in rows] != five_shot == [row["five_shot_accuracy"] for row in rows]
    cell = next(row for row in rows if (row["method"], row["transform"]) == ("protonet", "none"))
    assert (
        f"| protonet | none | – (0.618) | – (0.615) | – (0.626) | {float(cell['accuracy']):.3f} (0.471) |"
        in (tmp_path / "tables.md").read_text(encoding="utf-8")
    )
    assert (tmp_path / "speech_commands-batch10.png").read_bytes().startswith(b"\x89PNG")

    next((tmp_path / "runs").glob("*adapted-sslo*.json")).unlink()
    capsys.readouterr()
    assert command(tmp_path, part) == 0
    assert "1 of 4 runs are left" in capsys.readouterr().err
    assert rows_of(tmp_path / "results.csv") == rows

    assert command(tmp_path, part + " --epochs 2") == 1
    assert "holds results with epochs 1, not 2" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "runs")
    assert main(["reproduce", "-o", str(tmp_path), "--report-only"]) == 1


def test_an_edited_table_is_kept_and_the_others_move_on(command, tmp_path):
    assert command(tmp_path, "--samples-per-class 5 --modes fixed --methods untrained") == 0
    (tmp_path / "tables.md").write_text("my notes")
    assert command(tmp_path, "--samples-per-class 5 --modes fixed --methods sslo --epochs 1") == 0
    assert (tmp_path / "tables.md").read_text() == "my notes"
    assert [path.name for path in tmp_path.glob("*.new.*")] == ["tables.new.md"]
    assert {row["method"] for row in rows_of(tmp_path / "results.csv")} == {"untrained", "sslo"}


def test_another_machine_carries_on_from_a_csv_file(command, tmp_path, capsys):
    part = "--samples-per-class 5 --modes fixed --epochs 1 --methods sslo"
    assert command(tmp_path / "first", part) == 0
    merge = f"--merge {tmp_path / 'first' / 'results.csv'}"
    assert command(tmp_path / "second", f"{part} tslo {merge}") == 0
    assert "1 of 2 runs are left" in capsys.readouterr().err
    assert command(tmp_path / "first", f"{part} tslo") == 0
    for name in ("results.csv", "results-5-shot.csv", "tables.md"):
        assert (tmp_path / "second" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()
    assert command(tmp_path / "third", f"{part} tslo {merge} --learning-rate 0.1") == 1
    assert "learning rate 0.0003, not 0.1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("selection", "option"),
    [
        ("--methods sslo protonet sshlo-without-cl", "--temperature 0.5"),
        ("--modes fixed", "--backbone-learning-rate 0.1"),
        ("--methods untrained standardised", "--epochs 2"),
        ("--methods untrained", "--random-mlp"),
    ],
)
def test_an_option_that_no_selected_run_uses_is_refused(command, tmp_path, capsys, selection, option):
    with pytest.raises(SystemExit):
        command(tmp_path, f"{selection} {option}")
    assert f"{option.split()[0]} has no effect on the selected runs" in capsys.readouterr().err


def test_a_run_joins_a_folder_whose_other_settings_it_does_not_use(command, tmp_path):
    part = "--samples-per-class 5 --modes fixed --methods"
    assert command(tmp_path, f"{part} sshlo untrained --epochs 1 --temperature 0.5") == 0
    assert command(tmp_path, f"{part} sslo --epochs 1") == 0
    assert command(tmp_path, f"{part} standardised") == 0
    assert command(tmp_path, f"{part} tslo --epochs 1") == 1


def test_a_bad_seed_is_refused_before_any_run(command, tmp_path, capsys):
    assert command(tmp_path, "--samples-per-class 5 --methods untrained --seeds 0 -1") == 1
    assert "seed must be at least 0" in capsys.readouterr().err
    assert not SavedRuns(tmp_path).results()


def test_the_docs_tables_are_those_of_the_docs_csv(tmp_path):
    assert (
        main(["reproduce", "-o", str(tmp_path), "--merge", str(DOCS / "reproduction.csv"), "--report-only"])
        == 0
    )
    assert rows_of(tmp_path / "results.csv") == rows_of(DOCS / "reproduction.csv")
    assert (DOCS / "reproduction.md").read_text("utf-8").endswith((tmp_path / "tables.md").read_text("utf-8"))


def test_the_default_settings_are_those_of_the_docs_csv():
    row = rows_of(DOCS / "reproduction.csv")[0]
    for name in (
        "epochs",
        "learning_rate",
        "weight_decay",
        "temperature",
        "random_mlp",
        "normalise_variance",
    ):
        assert str(getattr(Settings(), name)) == row[name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"encoder": "ecapa"},
            r"other\.csv, line 2: it has backbone ecapa, and the other results whisper-tiny",
        ),
        ({"epochs": "2"}, "it has epochs 2, and the other results 20"),
        ({"corpus": "9 clips"}, "it has esc50 9 clips"),
        ({"method": "simclr"}, "no such cell"),
        ({"transform": "l3n"}, "no such cell"),
        ({"accuracy": "73.9"}, "accuracy must be a number from 0 to 1, not '73.9'"),
        ({"validation_accuracy": ""}, "validation_accuracy must be a number"),
        ({"seed": "one"}, "seed must be a whole number"),
        ({"temperature": "warm"}, "temperature must be a number"),
        ({"seed": "99"}, "seed 99 has no row for the transform cl2n"),
    ],
)
def test_a_csv_file_that_does_not_fit_is_refused_and_nothing_is_merged(tmp_path, change, message):
    with (tmp_path / "other.csv").open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, (rows_of(DOCS / "reproduction.csv")[0] | change).values()])
    with pytest.raises(DataError, match=message):
        merge_results(tmp_path / "out", [DOCS / "reproduction.csv", tmp_path / "other.csv"])
    assert not (tmp_path / "out").exists()


def test_a_cluster_gives_the_same_results(command, tmp_path):
    part = "--samples-per-class 5 --methods sslo --epochs 1"
    options = {
        "processes": False,
        "n_workers": 1,
        "threads_per_worker": 2,
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(protocol="tcp", host="127.0.0.1", **options) as cluster:
        assert command(tmp_path / "there", f"{part} --cluster {cluster.scheduler_address}") == 0
    assert command(tmp_path / "here", part) == 0
    assert rows_of(tmp_path / "there" / "results.csv") == rows_of(tmp_path / "here" / "results.csv")


def test_a_claimed_run_is_left_to_its_process(tmp_path):
    run = Selection().runs()[0]
    with SavedRuns(tmp_path).claim(run, 0) as first, SavedRuns(tmp_path).claim(run, 0) as second:
        assert (first, second) == (True, False)
    with SavedRuns(tmp_path).claim(run, 0) as later:
        assert later


def test_the_grid_is_the_published_one(shared_data):
    if not (path := shared_data.parent / "thesis" / "published.csv").exists():
        pytest.skip("no copy of the published tables")
    expected = {(*list(row.values())[:-1], float(row["accuracy"])) for row in rows_of(path)}
    cells = [cell for cell in all_cells() if cell.published]
    assert {
        (cell.table, *map(str, astuple(cell.run)), cell.transform, cell.published) for cell in cells
    } == expected


def test_selecting_parts():
    assert sum(cell.published is not None for cell in all_cells()) == 196
    assert len(Selection(tables=["5.12"]).runs()) == 6
    assert {run.method for run in Selection(tables=["5.11"]).runs()} == {"sslo", "tslo", "sshlo", "protonet"}
    assert len(Selection(methods=["matching"]).runs()) == 10
    with pytest.raises(DataError, match=r"no table '5\.1': choose from 5\.5"):
        Selection(tables=["5.1"]).runs()
    with pytest.raises(DataError, match="no cell"):
        Selection(samples_per_class=[5], batch_sizes=[30]).runs()


def result(method, seed, accuracy, validation=0.5, **where):
    score = Score(1, validation, Accuracy(accuracy, 0.01), Accuracy(0.99, 0.01))
    run = replace(Run("esc50", 5, 10, "adapted", method), **where)
    return Result(run, seed, "my-backbone", dict.fromkeys(["none", "l2n", "cl2n"], score))


@pytest.mark.parametrize(
    ("hybrid", "verdict"),
    [
        ([0.70, 0.71, 0.72], "held"),
        ([0.50, 0.51, 0.52], "failed"),
        ([0.61, 0.62, 0.65], "no clear difference"),
        ([0.9, 0.9], "too few seeds"),
        ([], "not run"),
    ],
)
def test_a_claim_gets_the_verdict_that_its_seeds_support(hybrid, verdict):
    results = [result("sslo", seed, 0.6) for seed in range(3)]
    results += [result("sshlo", seed, accuracy) for seed, accuracy in enumerate(hybrid)]
    finding = check_claims(results)[0]
    assert (finding.claim.text, finding.verdict) == ("SSHLO over SSLO", verdict)
    assert finding.gains == pytest.approx([accuracy - 0.6 for accuracy in hybrid])


def sshlo_ahead(seed, gain, **where):
    return [result("sslo", seed, 0.6, **where), result("sshlo", seed, 0.6 + gain, **where)]


def test_many_pairs_of_one_seed_give_no_verdict():
    sizes = product([5, 10, 15], ["fixed", "adapted"])
    results = [each for n, mode in sizes for each in sshlo_ahead(0, 0.1, samples_per_class=n, backbone=mode)]
    assert "| SSHLO over SSLO | esc50 | too few seeds | +0.100 | 1 | 6 of 10 |" in as_markdown(results)


def test_a_verdict_names_the_pairs_that_have_enough_seeds_and_rests_on_them():
    results = sshlo_ahead(0, -0.5)
    for seed, gain in enumerate([0.09, 0.10, 0.11]):
        results += sshlo_ahead(seed, gain, backbone="fixed")
    assert "| held | +0.100 ± 0.025 | 3 | 1 of 10, fixed only | +0.003 |" in as_markdown(results)


def test_an_untrained_cell_can_be_the_best_on_validation():
    results = [result("sslo", 0, 0.7, 0.6), result("standardised", 0, 0.75, 0.8, backbone="fixed")]
    best, second = as_markdown(results).partition("## Best on validation")[2].splitlines()[6:8]
    assert best == "| esc50 | standardised, none, 5 clips | 1 | 0.800 | 0.750 | 0.990 | 0.658 |"
    assert second.startswith("| esc50 | adapted sslo, none")


def test_the_tables_name_their_backbone_and_what_was_not_run():
    tables = as_markdown([result("sslo", 0, 0.7), result("matching", 0, 0.8)])
    assert "### Table 5.5 on my-backbone:" in tables
    assert "3 of the thesis's 194 cells were run" in tables
    assert "| 5 | 10 | episodic-sshlo, episodic-sslo, episodic-tslo, protonet, sshlo, tslo |" in tables
    assert "| matching | none | 0.800 | – | – | – | – | – |" in tables


def test_no_two_methods_share_a_colour():
    methods = {cell.run.method for cell in all_cells()}
    assert len({colour_of(method) for method in methods}) == len(methods)


def test_the_best_cell_is_chosen_on_validation_not_on_test():
    tables = as_markdown([result("sslo", 0, 0.9, validation=0.6), result("tslo", 0, 0.7, validation=0.8)])
    assert "| esc50 | adapted tslo, none, 5 clips, batch 10 | 1 | 0.800 | 0.700 |" in tables
