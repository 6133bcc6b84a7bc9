import csv
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewsound.data import in_split, read_labelled
from fewsound.data.episodes import draw_episodes
from fewsound.errors import DataError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def listed(data, root):
    return [(clip.clip.relative_to(root).as_posix(), clip.label) for clip in read_labelled(data)]


def test_a_folder_for_each_class(tmp_path):
    decomposed = unicodedata.normalize("NFD", "köpek")
    touch(
        tmp_path,
        "cat/a.WAV",
        "cat/more/b.flac",
        "cat/._a.wav",
        f"{decomposed}/c.mp3",
        "docs/x.txt",
        ".DS_Store",
    )
    assert listed(tmp_path, tmp_path) == [
        ("cat/a.WAV", "cat"),
        ("cat/more/b.flac", "cat"),
        (f"{decomposed}/c.mp3", "köpek"),
    ]


def test_a_flat_folder_is_one_class(tmp_path):
    assert listed(touch(tmp_path / "bell", "a.wav"), tmp_path) == [("bell/a.wav", "bell")]


def test_a_clip_beside_the_class_folders_is_not_dropped_silently(tmp_path):
    with pytest.raises(DataError, match=r"loose\.wav: this clip has no class"):
        read_labelled(touch(tmp_path, "cat/a.wav", "loose.wav"))


def test_audiofolder_splits(tmp_path):
    clips = read_labelled(touch(tmp_path, "train/cat/a.wav", "val/dog/b.wav"))
    assert [(clip.label, clip.split) for clip in clips] == [("cat", "train"), ("dog", "validation")]
    assert [clip.label for clip in in_split(clips, "Valid")] == ["dog"]
    with pytest.raises(DataError, match="the splits are train, validation"):
        in_split(clips, "test")


def test_train_can_be_a_sound(tmp_path):
    assert [clip.label for clip in read_labelled(touch(tmp_path, "train/a.wav", "test/b.wav"))] == [
        "test",
        "train",
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file_name,label\nsub/é.wav,café\nb.wav,dog\n", "utf-8"),
        ("File Name;Label\r\nsub\\é.wav;café\r\n;\r\nB.WAV; dog \r\n", "utf-8-sig"),
        ("My clips,\n\nclass,path\ncafé,sub/é.wav\ndog,b.wav\ndog,b.wav", "cp1252"),
        ('file\tlabel\tnotes\nsub/é.wav\tcafé\t"a, b"\nb.wav\tdog\n', "utf-16"),
        ("sep=;\rfile;label\rsub/é.wav;café\rb.wav;dog\r", "utf-8"),
    ],
)
def test_manifests_as_spreadsheets_save_them(tmp_path, text, encoding):
    touch(tmp_path, "sub/é.wav", "b.wav")
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    assert listed(tmp_path / "list.csv", tmp_path) == [("sub/é.wav", "café"), ("b.wav", "dog")]


def test_labels_that_differ_in_case_are_one_class(tmp_path):
    (tmp_path / "metadata.csv").write_text("file_name,label\na.wav,Dog\nb.wav,dog\nc.wav,dog\n")
    assert {clip.label for clip in read_labelled(tmp_path)} == {"dog"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.wav,dog\n", "no header row"),
        ("file,label\n", "no rows"),
        ("file,label\na.wav,\n", "line 2: a class needs a name"),
        ("file,label\na.wav,dog\na.wav,cat\n", "line 3: a.wav is labelled both"),
        ("file,label\na.wav,dog, barking\n", "line 2: more cells"),
        ("file,label,label\na.wav,dog,cat\n", "two columns"),
        ('file,label\na.wav,"dog\nb.wav,cat\n', "quote"),
    ],
)
def test_ambiguous_manifests_name_the_cause(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises(DataError, match=f"list.csv.*{message}"):
        read_labelled(tmp_path / "list.csv")


LABELS = (
    st.text("abcğış猫 ,;\"'=|", min_size=1, max_size=8).map(str.strip).filter(lambda x: x and x[:2] != "'=")
)


@given(
    st.lists(LABELS, min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_written_manifest_reads_back(tmp_path_factory, labels, delimiter, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [("file", "label"), *((f"{i}.wav", x) for i, x in enumerate(labels))]
    )
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert [clip.label for clip in read_labelled(path)] == labels


@given(st.binary(max_size=60))
def test_any_bytes_give_clips_or_a_message(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "junk.csv"
    path.write_bytes(b"file,label\n" + body)
    try:
        assert all(clip.label for clip in read_labelled(path))
    except DataError as error:
        assert "junk.csv" in str(error)


def test_episodes_are_seeded_and_keep_the_sides_apart():
    labels, groups = np.repeat(list("abcdef"), 12), np.tile(list("pqrstuvwxyzk"), 6)
    settings = {"ways": 3, "shots": 4, "count": 200, "groups": list(groups)}
    drawn = draw_episodes(list(labels), **settings)
    for support, query in zip(drawn.support, drawn.query, strict=True):
        assert len({*support.ravel(), *query}) == 15
        assert len(set(labels[query])) == 3
        assert (labels[support] == labels[query][:, None]).all()
        assert not set(groups[support].ravel()) & set(groups[query])
    np.testing.assert_array_equal(drawn.support, draw_episodes(list(labels), **settings).support)
    assert (drawn.support != draw_episodes(list(labels), seed=1, **settings).support).any()


def test_impossible_episodes_are_refused_with_the_numbers():
    with pytest.raises(DataError, match="need 2 classes with at least 3 clips each, and 1 of the 2"):
        draw_episodes(list("aaabb"), ways=2, shots=2, count=1)
    with pytest.raises(DataError, match="too few groups"):
        draw_episodes(list("aabb"), ways=2, shots=1, count=1, groups=list("xxxx"))


def test_a_row_that_names_a_folder_is_refused(tmp_path):
    touch(tmp_path, "cats/a.wav", "cats/b.wav", "dog.wav")
    (tmp_path / "list.csv").write_text("file,label\ndog.wav,dog\ncats,cat\n")
    with pytest.raises(DataError, match="line 3: cats is a folder"):
        read_labelled(tmp_path / "list.csv")
