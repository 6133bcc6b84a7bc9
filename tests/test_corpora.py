import hashlib
import io
import tarfile
import threading
import zipfile
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fewsound.errors import DataError
from fewsound.training.corpora import CORPORA, ESC50, SPEECH_COMMANDS, read_corpus


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Put an archive on a loopback server, and get the corpus that points at it."""
    monkeypatch.setenv("FEWSOUND_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (served := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(corpus, archive):
        name = corpus.url.rpartition("/")[2]
        (served / name).write_bytes(archive)
        digest = corpus.sha256 and hashlib.sha256(archive).hexdigest()
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        return replace(corpus, url=url, sha256=digest, clips=corpus.classes)

    yield publish
    server.shutdown()
    server.server_close()


def labels_of(corpus):
    named = [*corpus.validation, *corpus.test]
    return named + [f"other{index}" for index in range(corpus.classes - len(named))]


def esc50_zip(left_out=0, extra=()):
    rows = [f"1-{n}-A-{n}.wav,1,{n},{label},False,{n},A" for n, label in enumerate(labels_of(ESC50))]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        header = "filename,fold,target,category,esc10,src_file,take"
        archive.writestr("ESC-50-master/meta/esc50.csv", "\n".join([header, *rows]))
        for name in [*(f"ESC-50-master/audio/{row.partition(',')[0]}" for row in rows[left_out:]), *extra]:
            archive.writestr(name, "sound")
    return packed.getvalue()


def commands_tar(*extra):
    names = [f"./{word}/ab12_nohash_0.wav" for word in labels_of(SPEECH_COMMANDS)]
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name in [*names, "./_background_noise_/tap.wav", "./README.md"]:
            archive.addfile(tarfile.TarInfo(name))
        for member in extra:
            archive.addfile(member)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("corpus", "archive", "splits", "group"),
    [(ESC50, esc50_zip(), (35, 5, 10), "5"), (SPEECH_COMMANDS, commands_tar(), (24, 4, 7), "ab12")],
    ids=list(CORPORA),
)
def test_downloads_once_and_reads_the_official_layout(serve, tmp_path, corpus, archive, splits, group):
    corpus = serve(corpus, archive)
    clips = read_corpus(corpus)
    counts = Counter(clip.split for clip in clips)
    assert (counts["train"], counts["validation"], counts["test"]) == splits
    assert clips[0].group == group
    next((tmp_path / "served").iterdir()).unlink()
    for folder in (None, tmp_path / "cache" / "corpora", tmp_path / "cache" / "corpora" / corpus.name):
        assert [clip.clip for clip in read_corpus(corpus, folder)] == [clip.clip for clip in clips]


def test_a_bad_download_is_refused_and_leaves_nothing(serve, tmp_path):
    def refused(corpus, message):
        with pytest.raises(DataError, match=message):
            read_corpus(corpus)
        assert not [path for path in (tmp_path / "cache" / "corpora").iterdir() if path.suffix != ".lock"]

    refused(replace(serve(SPEECH_COMMANDS, commands_tar()), sha256="0" * 64), "SHA-256")
    refused(serve(ESC50, esc50_zip(left_out=1)), "49 clips, not 50")
    refused(serve(ESC50, esc50_zip()[:-100]), "damaged")
    refused(serve(ESC50, esc50_zip().replace(b"sound", b"noise")), "damaged")
    corpus = serve(ESC50, esc50_zip())
    refused(replace(corpus, url=corpus.url + ".gone"), "could not download.*404")
    assert len(read_corpus(corpus)) == 50


def test_an_archive_cannot_write_outside_its_folder(serve, tmp_path):
    with pytest.raises(DataError, match="unsafe"):
        read_corpus(serve(SPEECH_COMMANDS, commands_tar(tarfile.TarInfo("../../../escaped"))))
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    read_corpus(serve(SPEECH_COMMANDS, commands_tar(link)))
    read_corpus(serve(ESC50, esc50_zip(extra=["../../../escaped"])))
    assert not (tmp_path / "escaped").exists()
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))


def test_an_archive_that_unpacks_past_the_limit_is_refused(serve, monkeypatch):
    monkeypatch.setattr("fewsound.training.download.MOST_BYTES", 100_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(200_000))
    with pytest.raises(DataError, match="larger than the limit"):
        read_corpus(serve(ESC50, packed.getvalue()))


def test_a_folder_that_is_not_the_corpus_is_named(tmp_path):
    with pytest.raises(DataError, match="this is not esc50"):
        read_corpus(ESC50, tmp_path)


@pytest.mark.parametrize("name", CORPORA)
def test_the_splits_agree_with_the_development_copies(name, shared_data):
    from fewsound.data import read_labelled

    expected = {(clip.label, clip.split) for clip in read_labelled(shared_data / name)}
    assert {(clip.label, clip.split) for clip in read_corpus(CORPORA[name], shared_data)} == expected
