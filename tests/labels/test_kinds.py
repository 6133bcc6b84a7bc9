"""What a folder is taken for, and what `fit` learns from it."""

import logging
from collections import Counter
from dataclasses import replace

import pytest
from scenes import scene
from sounds import write_classes, write_wav

from fewsound import Classifier, Event, FewsoundError
from fewsound.annotations import to_csv
from fewsound.data.sources import read_labelled, read_with_background
from fewsound.demo import generate
from fewsound.studio.snapshot import Snapshot


@pytest.fixture
def make(tmp_path, caplog):
    """Makes 4 s recordings, and text files from a mapping."""
    caplog.set_level(logging.INFO, "fewsound")

    def make(recordings, texts=None):
        for name in recordings.split():
            write_wav(tmp_path / "s" / name, scene([], 4))
        for name, text in (texts or {}).items():
            (tmp_path / "s" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "s" / name).write_text(text)
        return tmp_path / "s"

    return make


def learnt(data, **options):
    return Counter(clip.label for clip in read_with_background(data, **options))


def test_class_folders_with_a_few_label_files_are_not_reduced_to_those(make, caplog):
    folder = make("a/1.wav a/2.wav b/1.wav b/2.wav", {"a/1.txt": "1\t2\tx", "b/1.txt": "1\t2\ty"})
    for options in ({}, {"fully_annotated": True}):
        with pytest.raises(FewsoundError, match=r"there is none for .*a/2\.wav, .*b/2\.wav"):
            learnt(folder, **options)
    assert learnt(folder, annotations=folder) == {"x": 1, "y": 1}
    assert "b/2.wav" in caplog.text


def test_an_unmarked_recording_is_named(make, caplog):
    assert learnt(make("dawn.wav dusk.wav", {"dawn.txt": "1\t2\twren"})) == {"wren": 1}
    assert "no label file marks it" in caplog.text and "dusk.wav" in caplog.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dawn.eaf", "<x/>"),
        ("dawn.xlsx", "PK"),
        ("dawn.json", '{"calls": [{"begin": 1}]}'),
        ("dawn.txt", "16000 32000 wren"),
        ("dawn.txt", "wren 0:01-0:02"),
        ("dawn_labels.csv", "von,bis,Art\n1,2,wren"),
        ("labels.csv", "von,bis,Art\n1,2,wren"),
    ],
)
@pytest.mark.parametrize("others", ["", "../robin/dusk.wav"])
def test_a_label_file_that_is_not_understood_is_refused(make, name, text, others):
    folder = make(" ".join(f"wren/{each}" for each in f"dawn.wav {others}".split()), {f"wren/{name}": text})
    with pytest.raises(FewsoundError, match=f"{name}: not a label file that can be read"):
        read_labelled(folder if others else folder / "wren")


def test_an_empty_label_track_does_not_make_its_recording_an_example(make):
    with pytest.raises(FewsoundError, match="no marks"):
        read_labelled(make("dawn.wav", {"dawn.txt": ""}))


def test_whatever_else_is_in_a_folder_is_named(make, caplog):
    folder = make("a/1.wav b/1.wav", {"a/1.txt": "turn on", "a/2.wac": "", "c/notes.md": ""})
    assert learnt(folder) == {"a": 1, "b": 1}
    assert all(name in caplog.text for name in ("a/1.txt", "a/2.wac", "s/c"))


def test_a_manifest_of_another_name_is_not_overruled_by_the_folder(make, caplog):
    folder = make("audio/1.wav audio/2.wav", {"list.csv": "file,label\naudio/1.wav,dog\n"})
    with pytest.raises(FewsoundError, match=r"list\.csv: its classes are not the folders'"):
        read_labelled(folder)
    (folder / "list.csv").rename(folder / "metadata.csv")
    assert learnt(folder) == {"dog": 1}
    assert "does not list it" in caplog.text and "2.wav" in caplog.text


@pytest.mark.parametrize("name", ["results/dawn.wav.detections.csv", "dawn.wav.detections.csv", "found.csv"])
def test_results_are_labels_only_when_named(make, name):
    results = to_csv([Event(0, 1, "wren", 0.6), Event(3, 4, "wren", 0.7)], "dawn.wav")
    folder = make("dawn.wav", {"dawn.txt": "1\t2\twren", name: results})
    for data in (folder, folder / "dawn.wav"):
        assert learnt(data) == {"wren": 1}
    assert learnt(folder, annotations=folder) == {"wren": 1}
    assert learnt(folder, annotations=folder / name) == {"wren": 2}
    (folder / "dawn.txt").unlink()
    with pytest.raises(FewsoundError, match="found no label file"):
        learnt(folder)


def test_the_only_result_is_not_taken_for_another_recordings(make):
    folder = make("dawn.wav", {"out/night.wav.detections.txt": "1\t2\towl"})
    with pytest.raises(FewsoundError, match="no marks for dawn"):
        learnt(folder / "dawn.wav", annotations=folder / "out")


def test_a_renamed_result_is_still_one(make):
    texts = {"dawn.txt": "1\t2\twren", "out/.fewsound-detect.json": "{}", "out/dawn.txt": "2\t3\towl"}
    folder = make("dawn.wav", texts)
    assert learnt(folder) == {"wren": 1}
    assert learnt(folder, annotations=folder / "out") == {"owl": 1}


@pytest.mark.parametrize("name", ["background", "Background", "_background_noise_", "-wren"])
def test_background_folders(make, caplog, name):
    folder = make(f"wren/1.wav noise/1.wav {name}/1.wav {name}/more/2.wav")
    assert learnt(folder) == {"wren": 1, "noise": 1, "": 2}
    assert f"{name} is background" in caplog.text
    assert len(read_labelled(folder)) == 2
    make("", {"wren/1.txt": "1\t2", "noise/1.txt": "1\t2"})
    assert learnt(folder) == {"wren": 1, "noise": 1, "": 2}


def test_fit_says_what_is_background(tmp_path, run):
    folder = write_classes(tmp_path / "clips", 2, ["bird", "knock"])
    write_wav(folder / "background/room.wav", generate("hiss", 0))
    status, _, err = run("fit", folder, "-o", tmp_path / "m", "--encoder", "fast")
    assert status == 0 and "2 classes from 4 clips, and 1 clip of background" in err
    assert [each.name for each in Classifier.load(tmp_path / "m").examples if not each.label] == ["room.wav"]


@pytest.mark.parametrize(
    "layout",
    [
        "train/a/1.wav val/a/2.wav test/A/3.wav test/b/4.wav background/5.wav",
        "a/train/1.wav a/val/2.wav a/test/3.wav b/test/4.wav background/5.wav",
    ],
)
@pytest.mark.parametrize("is_marked", [False, True])
def test_a_class_with_train_clips_does_not_learn_from_its_test_clips(make, layout, is_marked):
    texts = {
        name.replace("wav", "txt"): "1\t2\t" + ("b" if "4" in name else "a")
        for name in layout.split()
        if is_marked and "back" not in name
    }
    folder = make(layout, texts)
    assert learnt(folder) == {"a": 2, "b": 1, "": 1}
    assert learnt(folder, split="all") == {"a": 3, "b": 1, "": 1}
    assert learnt(folder, split="test") == {"a": 1, "b": 1, "": 1}


def test_marks_of_another_split_are_no_background(make):
    rows = "file,start,end,label,split\na.wav,0,1,x,train\na.wav,2.5,4,x,test\nb.wav,0,1,x,test\n"
    clips = read_with_background(make("a.wav b.wav", {"all.csv": rows}), fully_annotated=True)
    assert [(clip.label, clip.clip.seconds) for clip in clips] == [("x", 1), ("", 1.25)]


@pytest.mark.parametrize(
    ("layout", "message"),
    [("train/a/1.wav test/a/2.wav loose.wav", "loose.wav"), ("train/a/1.wav test/2.wav", "2.wav")],
)
def test_a_clip_outside_the_splits_classes_is_refused(make, layout, message):
    with pytest.raises(FewsoundError, match=message):
        read_labelled(make(layout))


def test_letter_case_never_makes_a_second_class(make):
    assert learnt(make("Yes/1.wav yes/1.wav yes/2.wav")) == {"yes": 3}
    birds = [generate("bird", seed) for seed in range(4)]
    classifier = Classifier.fit({"Yes": birds[:2], "YES": birds[2], "no": generate("knock", 0)}, "fast")
    (added,) = classifier.add("yes", birds[3])
    classifier.relabel([added.id], "NO")
    assert Counter(each.label for each in classifier.examples) == {"Yes": 3, "no": 2}
    draft = Snapshot(classifier)
    with pytest.raises(FewsoundError, match="already a class called 'Yes'"):
        draft.add_class("yES")
    draft.rename_class(draft.ids()["Yes"], "yes")
    classifier.remove("No")
    assert classifier.labels == ["yes"]


def test_a_stored_file_keeps_classes_that_differ_in_case(tmp_path):
    classifier = Classifier.fit({"a": generate("bird", 0), "b": generate("knock", 0)}, "fast")
    first, second = classifier.examples
    classifier._state = classifier._state.changed([first, replace(second, label="A")], None)
    classifier.save(tmp_path / "m")
    loaded = Classifier.load(tmp_path / "m")
    assert [loaded.add(name, generate("bird", 1))[0].label for name in loaded.labels] == ["A", "a"]
    loaded.remove("a")
    assert loaded.labels == ["A"]


def test_a_label_column_is_refused_where_there_are_no_columns(make):
    folder = make("dawn.wav", {"dawn.txt": "1\t2\twren"})
    for data in (folder, {"wren": folder / "dawn.wav"}):
        with pytest.raises(FewsoundError, match="column"):
            read_labelled(data, "Species")
