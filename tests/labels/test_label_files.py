import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import PLAN, scene
from sounds import write_classes, write_wav

from fewsound import Classifier, Event, FewsoundError
from fewsound.annotations import read_marks, to_audacity, to_csv, to_raven
from fewsound.audio import read
from fewsound.data import read_labelled

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
GRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
EXPECTED = [(1.5, 2.25, "tawny owl"), (62.0, 63.5, "chouette hulée")]
FORMS = {
    "raven, two views": f"{RAVEN}\tAnnotation\n"
    + "".join(
        f"{number}\t{view}\t1\t{start}\t{end}\t0\t900\t{label}\n"
        for number, (start, end, label) in enumerate(EXPECTED)
        for view in ("Waveform 1", "Spectrogram 1")
    ),
    "raven, own column and decimal commas": f"{RAVEN}\tBird\tNotes\n"
    "1\tS 1\t1\t1,5\t2,25\t0\t9\ttawny owl\tfaint\n"
    "2\tS 1\t1\t62,000\t63,500\t0\t9\tchouette hulée\n",
    "raven, several files": f"{RAVEN}\tCommon Name\tBegin Path\tFile Offset (s)\n"
    "1\tS 1\t1\t1.5\t2.25\t0\t9\ttawny owl\ta.wav\t1.5\n"
    "2\tS 1\t1\t662\t663.5\t0\t9\tchouette hulée\tb.wav\t62\n",
    "audacity": "1.500000\t2.250000\ttawny owl\n\\\t100.0\t900.0\n62.000000\t63.500000\tchouette hulée\n",
    "audacity, decimal commas": "1,500000\t2,250000\ttawny owl\n\n62,000000\t63,500000\tchouette hulée",
    "audacity, saved by a spreadsheet": "1.5,2.25,tawny owl\n,,\n62,63.5,chouette hulée\n",
    "audacity, under a title": "Owls\n\n1.5e0\t2.25\ttawny owl\n62\t63.5\tchouette hulée\n",
    "dcase, a column for each class": "Audiofilename,Starttime,Endtime,tawny owl,chouette hulée\n"
    "a.wav,1.5,2.25,POS,NEG\na.wav,62,63.5,NEG,POS\n",
    "spreadsheet": "Survey;;;\n;;;\nFile;Start;End;Species\na.wav;1,5;2,25;tawny owl\n;;;\n"
    "a.wav;1:02;0:01:03,5;chouette hulée\n",
    "raven, quotes in notes": f'{RAVEN}\tAnnotation\tNotes\n1\tS 1\t1\t1.5\t2.25\t0\t9\ttawny owl\t"tsip\n'
    '2\tS 1\t1\t62\t63.5\t0\t9\tchouette hulée\tfar 3"\n',
    "raven, saved by a spreadsheet": f"{RAVEN}\tAnnotation\tNotes\n"
    '1\tS 1\t1\t1.5\t2.25\t0\t9\t"tawny owl"\t"far,\n""faint"""\n2\tS 1\t1\t62\t63.5\t0\t9\tchouette hulée\n',
    "raven, tables pasted together": f"{RAVEN}\tBegin File\tAnnotation\n"
    "1\tS 1\t1\t1.5\t2.25\t0\t9\ta.wav\ttawny owl\n"
    "1\tS 1\t1\t3\t6\t0\t9\tb.wav\tnocall\n2\tS 1\t1\t62\t63.5\t0\t9\ta.wav\tchouette hulée\n",
    "birdnet's audacity": "1.5\t2.25\ttawny owl\t0.91\n62\t63.5\tchouette hulée\t1\n",
    "birdnet's audacity as csv": "1.5,2.25,tawny owl,0.91\n62,63.5,chouette hulée,0.5\n",
    "birdnet's csv": "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
    "1.5,2.25,S a,tawny owl,0.9,a.wav\n62,63.5,S a,chouette hulée,0.8,a.wav\n",
    "kaleidoscope": "FOLDER,IN FILE,OFFSET,DURATION,AUTO ID*,MANUAL ID\n"
    "x,a.wav,1.5,0.75,STRALU,tawny owl\nx,a.wav,62,1.5,NoID,chouette hulée\n",
    "ones and noughts": "file,start,end,tawny owl,chouette hulée,remarks\n"
    "a.wav,1.5,2.25,1,0,far\na.wav,9,10,0,0,\na.wav,62,63.5,FALSE,TRUE,\n",
    "json lines": '{"path": "a.wav", "start": 1.5, "end": 2.25, "label": "tawny owl", "low_hz": null}\n'
    '{"path": "a.wav", "start": 62, "end": 63.5, "label": "chouette hulée"}\n',
    "textgrid, short": f'{GRID}0 70 <exists> 1 ! one tier\n"IntervalTier" "owls" 0 70 3\n'
    '1.5 2.25 "tawny owl"\n2.25 62 ""\n62 63.5 "chouette hulée"\n',
    "textgrid, long": f"{GRID}xmin = 0\nxmax = 70\ntiers? <exists>\nsize = 2\nitem []:\n item [1]:\n"
    '  class = "TextTier"\n  name = "bell"\n  xmin = 0\n  xmax = 70\n  points: size = 0\n item [2]:\n'
    '  class = "IntervalTier"\n  name = "owls"\n  xmin = 0\n  xmax = 70\n  intervals: size = 2\n'
    + "".join(
        f'  intervals [{at}]:\n   xmin = {start}\n   xmax = {end}\n   text = "{label}"\n'
        for at, (start, end, label) in enumerate(EXPECTED, 1)
    ),
    "durations": "path,onset,duration,label\na.wav,1.5 s,0.75,tawny owl\na.wav,62,1.5,chouette hulée\n",
}


def marks_in(path, text, encoding="utf-8"):
    path.write_text(text, encoding, newline="\r\n")
    return [(mark.start, mark.end, mark.label) for mark in read_marks(path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_marks(tmp_path, form, encoding):
    assert marks_in(tmp_path / "a.txt", FORMS[form], encoding) == EXPECTED


@pytest.mark.parametrize("write", [to_raven, to_audacity, to_csv])
def test_what_is_written_reads_back(tmp_path, write):
    expected = [*EXPECTED, (70.0, 71.0, "=1+1"), (72.0, 73.0, 'a, "b"')]
    assert marks_in(tmp_path / "a.txt", write([Event(*each) for each in expected])) == expected
    assert marks_in(tmp_path / "a.txt", write([])) == []


@pytest.mark.parametrize("write", [to_raven, to_audacity, to_csv])
def test_a_short_call_keeps_its_times_and_band(tmp_path, write):
    (path := tmp_path / "a.txt").write_text(
        write([Event(3600.00025, 3600.00125, "bat", 0.9, 27840, 48480.5)])
    )
    (mark,) = read_marks(path)
    assert (mark.start, mark.end, mark.low_hz, mark.high_hz) == (3600.00025, 3600.00125, 27840, 48480.5)


def test_a_band_can_be_unknown_or_open_at_one_side(tmp_path):
    events = [Event(1, 2, "a"), Event(3, 4, "a", 1, 500.0), Event(5, 6, "a", 1, None, 900.0)]
    for write in (to_audacity, to_csv):
        (path := tmp_path / "a.txt").write_text(write(events))
        assert [(mark.low_hz, mark.high_hz) for mark in read_marks(path)] == [
            (None, None),
            (500, None),
            (None, 900),
        ]
    assert "\t0.0\t4000.0\t" in to_raven(events[:1], high_hz=4000)
    assert to_csv(events[:1]) == "path,start,end,label,confidence,low_hz,high_hz,time\n,1,2,a,1.0,,,\n"


def test_thousands_marks_follow_the_rest_of_the_file(tmp_path):
    assert marks_in(tmp_path / "a.csv", "start;end\n999.5;1,234\n") == [(999.5, 1234, "")]
    assert marks_in(tmp_path / "a.csv", "start;end\n1.233,5;1.234\n") == [(1233.5, 1234, "")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start;end\n1,233;1,234\n", "line 2: '1,233' could have"),
        ("start,end\n1,2\n3,soon\n", "line 3: 'soon' is not a time"),
        ("start,end\n1,nan\n", "not a time"),
        ("start,end\n5,2\n", "line 2: the mark ends"),
        ("start,label\n5,a\n", "no column 'end'"),
        ("1\t2\ta\nb\n", "line 2: expected a start"),
        ("start,end,bird,site\n1,2,owl,east\n", "bird or site; use --label-column"),
        ("start,end,Q\n1,2,POS\n3,4,maybe\n", "line 3: expected POS"),
        ("start,end,label\n1,2,a\n3,4,\n", "line 3: this mark has no label"),
        ('start,end,label,notes\n1,2,a,"tsip\n3,4,a,\n5,6,a,far 3"\n', "line 2: a cell runs over"),
        ('start,end,label,notes\n1,2,a,"tsip\n3,4,a\n', "line 2: a cell runs over"),
        ("start,end,label\n1,2,a\n3,4,a\n4,6,Total\n", "line 4: this row is a total"),
        ("start,end,type\n1,2,3\n3,4,3\n5,6,7\n", "labels could be in type"),
        ("start,end,site,wren\n1,2,east,1\n3,4,east,0\n", "could be in site, or wren"),
        ("start,end,low_hz,high_hz\n1,2,900,300\n", "line 2: the band ends"),
        ("1\t2\t0.9\twren\n", "line 1: expected a start"),
        (f"{RAVEN}\tBegin File\n1\tS\t1\t1\t2\t0\t9\ta.wav\n2\tS\t1\t9\t10\t0\t9\tb.wav\n", "times run on"),
        (f"{RAVEN}\tFile Offset (s)\n1\tS\t1\t9\t10\t0\t9\t1\n", "times run on"),
        (f'{GRID}0 9 <exists> 1 "IntervalTier" "a" 0 9 2\n1 2 "owl"\n', "line 5: the TextGrid is damaged"),
        (f'{GRID}0 9 <exists> 2 "TextTier" "a" 0 9 1 1 "x" "TextTier" "b" 0 9 1 2 "y"', "tiers a, b"),
        ("start,end,label\n15,1500,a\n", "line 2: night.wav lasts 16.00 s"),
        ("start,end,label\n1500,2000,a\n", "line 2: night.wav lasts 16.00 s"),
        ("file,start,end,label\nday.wav,1,2,a\n", "line 2: the recording day.wav is not under"),
        ("file,start_ms,end_ms,label\nnight.wav,1,2,a\n", "give times in seconds"),
    ],
)
def test_a_fault_is_named(night, text, message):
    night.with_suffix(".csv").write_text(text)
    with pytest.raises(FewsoundError, match=message):
        read_labelled(night.with_suffix(".csv"))


@pytest.fixture
def night(tmp_path):
    return write_wav(tmp_path / "owls/night.wav", scene())


def cuts(data):
    return [(clip.label, read(clip.clip).seconds) for clip in read_labelled(data)]


@pytest.mark.parametrize(
    "name", ["night.txt", "NIGHT.Table.1.selections.txt", "night.wav.txt", "night_labels.txt"]
)
def test_a_label_file_is_found_from_either_side_or_its_folder(night, name):
    write_wav(night.with_name("night2.wav"), scene([], 1))
    night.with_name(name).write_text("1\t2\tBell\n4\t4.5\tbell\n7\t7\tbell\n")
    for data in (night, night.with_name(name), night.parent):
        assert cuts(data) == [("bell", 1), ("bell", 0.5), ("bell", 1)]
    assert (read(read_labelled(night)[0].clip).samples == scene().samples[16000:32000]).all()


def test_paths_from_another_computer_are_found_by_name(night):
    (table := night.parent.parent / "all.csv").write_text(
        "path,start,end,label\nD:\\field\\Night.WAV,1,3,bell\n"
    )
    assert cuts(table) == [("bell", 2)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dawn.BirdNET.results.txt", {"Troglodytes troglodytes, Eurasian Wren": 8}),
        ("dawn.kaleidoscope.csv", {"Eurasian Wren": 8}),
        ("dawn.quotes.selections.txt", {"wren": 8}),
        ("dawn.unknown.selections.txt", {"WIWR": 7}),
        ("dawn.columns.csv", {"wren": 2, "robin": 2}),
        ("dawn.TextGrid", {"wren": 2}),
        ("night.BirdNET.selection.table.txt", "no marks"),
        ("two-files.selections.txt", "times run on"),
    ],
)
def test_other_tools_files(tmp_path, shared_data, name, expected):
    for recording, seconds in (("dawn.wav", 32), ("night.wav", 8)):
        write_wav(tmp_path / recording, scene([], seconds))
    shutil.copy(shared_data / "label_files" / name, tmp_path)
    for data in (tmp_path, tmp_path / name):
        if isinstance(expected, str):
            with pytest.raises(FewsoundError, match=expected):
                read_labelled(data)
        else:
            assert Counter(clip.label for clip in read_labelled(data)) == expected


def test_unk_in_a_column_of_labels_is_doubt_and_no_class(night):
    night.with_suffix(".txt").write_text(
        f"{RAVEN}\tID\n1\tS\t1\t1\t2\t0\t9\tWIWR\n2\tS\t1\t4\t6\t0\t9\tUNK\n"
    )
    assert cuts(night) == [("WIWR", 1)]


def test_a_manifest_that_starts_with_numbers_is_no_label_track(night):
    (table := night.parent / "list.tsv").write_text("id\tfold\tfile\tlabel\n1\t2\tnight.wav\towl\n")
    assert cuts(table) == [("owl", 16)]


def test_recordings_of_one_name_are_told_apart_by_their_folders(tmp_path):
    for site, end in (("east", 2), ("west", 3)):
        write_wav(tmp_path / site / "may/a.wav", scene([], 4)).with_suffix(".txt").write_text(
            f"1\t{end}\t{site}"
        )
    assert cuts(tmp_path) == [("east", 1), ("west", 2)]


def test_dcase_examples_are_the_pos_rows(night):
    night.with_suffix(".csv").write_text(
        "Audiofilename,Starttime,Endtime,Q\nnight.wav,4,5,POS\nnight.wav,7,9,UNK\n"
    )
    assert cuts(night.parent) == [("owls", 1)]


def test_class_folders_ignore_transcripts_and_are_not_dropped_for_a_stray_label_file(tmp_path):
    folder = write_classes(tmp_path / "clips", 1, ["bird", "knock"])
    (folder / "bird/bird-0.txt").write_text("1 2 3 birds sing\n")
    assert cuts(folder) == [("bird", 1), ("knock", 1)]
    (folder / "bird/bird-0.txt").write_text("0.1\t0.5\tchirp\n")
    with pytest.raises(FewsoundError, match=r"there is none for .*knock-0\.wav"):
        read_labelled(folder)


def test_a_fully_annotated_recording_teaches_the_class_and_its_background(night, tmp_path, run):
    (labels := tmp_path / "Label Track.txt").write_text("3.9\t5.1\tbird\n12.9\t14.1\tbird\n")
    options = ["--annotations", labels, "--fully-annotated", "--encoder", "fast"]
    assert run("fit", night, "-o", tmp_path / "m", *options)[0] == 0
    classifier = Classifier.load(tmp_path / "m")
    background = [example.seconds for example in classifier.examples if example.label is None]
    assert background == pytest.approx([3.78, 7.56, 1.78])
    later = scene([(name, 15 - at_s) for name, at_s in PLAN], 17)
    spans = [(event.start, event.end) for event in classifier.detect(later)]
    assert spans == [pytest.approx((1.9, 3.1), abs=0.1), pytest.approx((10.9, 12.1), abs=0.1)]  # as marked


def test_an_unreadable_recording_can_be_skipped(night):
    night.with_name("bad.wav").write_text("no audio")
    for name in ("bad.txt", "night.txt"):
        night.with_name(name).write_text("4\t5\tbird\n")
    with pytest.raises(FewsoundError, match=r"bad\.wav"):
        Classifier.fit(night.parent, "fast")
    assert len(Classifier.fit(night.parent, "fast", skip_bad=True).examples) == 1


def test_a_bad_first_mark_is_reported(tmp_path):
    (path := tmp_path / "dawn.txt").write_text("n/a\t2.5\twren\n4.5\t5.75\towl\n")
    with pytest.raises(FewsoundError, match="line 1: expected a start"):
        read_marks(path)


MARKS = st.lists(
    st.tuples(
        st.integers(0, 10**8), st.integers(1, 10**5), st.sampled_from(["wren", "tawny owl", "猫", "a, b"])
    ),
    min_size=1,
    max_size=6,
    unique_by=lambda mark: mark[0],
)


@given(
    MARKS, st.sampled_from([to_raven, to_audacity, to_csv]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
)
def test_any_written_events_read_back(tmp_path_factory, marks, write, encoding):
    expected = [(start / 1000, (start + length) / 1000, label) for start, length, label in marks]
    path = tmp_path_factory.getbasetemp() / "written.txt"
    path.write_bytes(write([Event(*each, 0.9) for each in expected]).encode(encoding))
    assert [(mark.start, mark.end, mark.label) for mark in read_marks(path)] == expected


@given(
    st.sampled_from(["", f"{RAVEN}\n", "start,end,label\n", "1\t2\ta\n"]),
    st.text('019.,:;-e\t\n\\" a', max_size=40),
)
def test_any_text_gives_sane_marks_or_a_message(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "junk.txt"
    path.write_text(header + body)
    try:
        assert all(0 <= mark.start <= mark.end < float("inf") for mark in read_marks(path))
    except FewsoundError as error:
        assert "junk.txt" in str(error)
