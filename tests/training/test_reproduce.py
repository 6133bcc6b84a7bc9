import csv
import shutil
from dataclasses import astuple

import numpy as np
import pytest
import torch
from distributed import LocalCluster

from fewsound.audio import Sound, to_wav
from fewsound.backbones.ecapa import EcapaBackbone, EcapaShape
from fewsound.cli.main import main
from fewsound.errors import DataError
from fewsound.evaluation.accuracy import Accuracy
from fewsound.training.corpora import SPEECH_COMMANDS
from fewsound.training.reproduction import Selection
from fewsound.training.reproduction.claims import weigh_claims
from fewsound.training.reproduction.grid import Run, all_cells
from fewsound.training.reproduction.report import COLUMNS, as_markdown
from fewsound.training.reproduction.results import Result, SavedRuns, Score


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
    common = f"--backbone {root} --data {root} --datasets speech_commands --epochs 1 --episodes 200".split()
    return lambda output, more: main(["reproduce", "-o", str(output), *common, *more.split()])


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_writes_csv_tables_and_plots_and_resumes_run_by_run(command, tmp_path, capsys):
    part = "--samples-per-class 5 --methods sslo protonet untrained"
    assert command(tmp_path, part) == 0
    rows = rows_of(tmp_path / "results.csv")
    assert tuple(rows[0]) == COLUMNS
    assert len(rows) == 4 * 3
    assert all(float(row["accuracy"]) > 0.4 for row in rows if row["method"] == "untrained")
    assert rows != rows_of(tmp_path / "results-5-shot.csv")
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
    for receipt in tmp_path.glob(".*"):  # as in a folder from the first release
        receipt.unlink()
    (tmp_path / "tables.md").write_text("my notes")
    assert command(tmp_path, "--samples-per-class 5 --modes fixed --methods sslo") == 0
    assert (tmp_path / "tables.md").read_text() == "my notes"
    assert [path.name for path in tmp_path.glob("*.new.*")] == ["tables.new.md"]
    assert {row["method"] for row in rows_of(tmp_path / "results.csv")} == {"untrained", "sslo"}


def test_a_cluster_gives_the_same_results(command, tmp_path):
    part = "--samples-per-class 5 --methods sslo"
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


def result(method, seed, accuracy, validation=0.5):
    score = Score(1, validation, Accuracy(accuracy, 0.01), Accuracy(0.99, 0.01))
    return Result(
        Run("esc50", 5, 10, "adapted", method), seed, "x", dict.fromkeys(["none", "l2n", "cl2n"], score)
    )


@pytest.mark.parametrize(
    ("hybrid", "verdict"),
    [
        ([0.70, 0.71, 0.72], "held"),
        ([0.50, 0.51, 0.52], "failed"),
        ([0.61, 0.62, 0.65], "no clear difference"),
        ([0.9, 0.9], "too few runs"),
        ([], "not run"),
    ],
)
def test_a_claim_gets_the_verdict_that_its_pairs_support(hybrid, verdict):
    results = [result("sslo", seed, 0.6) for seed in range(3)]
    results += [result("sshlo", seed, accuracy) for seed, accuracy in enumerate(hybrid)]
    finding = weigh_claims(results)[0]
    assert (finding.claim.text, finding.verdict) == ("SSHLO over SSLO", verdict)
    assert finding.gains == pytest.approx([accuracy - 0.6 for accuracy in hybrid])


def test_the_best_cell_is_chosen_on_validation_not_on_test():
    tables = as_markdown([result("sslo", 0, 0.9, validation=0.6), result("tslo", 0, 0.7, validation=0.8)])
    assert "| esc50 | adapted tslo, none, 5 clips, batch 10 | 1 | 0.800 | 0.700 |" in tables
