import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from accounts import NOBODY, ordinary_user

from fewsound.storage import ResumableFolder, atomic_write, locked

KILLED = """
import os, pathlib, sys
from fewsound.storage import ResumableFolder
left = int(sys.argv[2])
def die(event, arguments):
    global left
    if event in ("open", "os.link", "os.rename", "os.remove", "os.chmod") and (left := left - 1) < 0:
        os._exit(9)
import filelock
folder = ResumableFolder(pathlib.Path(sys.argv[1]))
folder.write("table", b"old", 1)
sys.addaudithook(die)
folder.write("table", b"new", 2)
"""


def write(path, content):
    with atomic_write(path) as file:
        file.write(content)


def test_a_rewrite_keeps_owner_mode_and_links_and_leaves_nothing_else(tmp_path):
    write(target := tmp_path / ("n" * 255), b"old")
    (link := tmp_path / "link").symlink_to(target)
    owner = (os.getuid() or NOBODY, os.getgid() if os.getuid() else NOBODY)
    os.chown(target, *owner)
    target.chmod(0o640)
    os.utime(target, (0, 0))
    write(link, b"new")
    status = target.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (*owner, 0o640) and status.st_mtime
    assert target.read_bytes() == b"new" and set(tmp_path.iterdir()) == {link, target}


def test_a_read_only_file_and_a_pipe_are_not_replaced(tmp_path):
    write(kept := tmp_path / "kept", b"old")
    kept.chmod(0o444)
    os.mkfifo(pipe := tmp_path / "pipe")
    for path, reason in ((kept, "read-only"), (pipe, "not a regular file"), (tmp_path, "not a regular file")):
        with pytest.raises(OSError, match=f"{reason}.*{path.name}"):
            write(path, b"new")
    assert kept.read_bytes() == b"old" and pipe.is_fifo()


def test_a_closed_folder_is_named_by_the_file_that_was_asked_for(tmp_path):
    write(tmp_path / "closed/file", b"old")
    (tmp_path / "closed/file").chmod(0o666)
    (tmp_path / "closed").chmod(0o555)
    with ordinary_user(tmp_path), pytest.raises(PermissionError, match="closed/file'"):
        write(tmp_path / "closed/file", b"new")
    (tmp_path / "closed").chmod(0o755)


def test_a_killed_writer_leaves_nothing_in_another_users_way(tmp_path):
    write(path := tmp_path / "file", b"old")
    path.chmod(0o666)
    program = (
        "import os, sys; from fewsound.storage import *; os.umask(0o077)\n"
        "with locked(sys.argv[1]), atomic_write(sys.argv[1]) as file: file.write(bytes(99999)); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    if sys.platform == "linux":
        assert sum(each.stat().st_size for each in tmp_path.iterdir()) == len(b"old")
    with ordinary_user(tmp_path), locked(path):
        write(path, b"new")
    assert path.read_bytes() == b"new" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("has_nameless_files", [True, False])
def test_writers_take_turns(tmp_path, monkeypatch, has_nameless_files):
    if not has_nameless_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    write(path := tmp_path / "count", b"")

    def count(_):
        with locked(path):
            write(path, path.read_bytes() + b"x")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(100)))
    assert path.read_bytes() == b"x" * 100 and list(tmp_path.iterdir()) == [path]


def test_a_kill_at_any_step_leaves_a_whole_file_with_its_true_source(tmp_path):
    for step in range(200):
        folder = ResumableFolder(tmp_path / str(step))
        status = subprocess.run([sys.executable, "-c", KILLED, folder.path, str(step)]).returncode
        assert folder.source("table") == {b"old": 1, b"new": 2}[(folder.path / "table").read_bytes()]
        assert folder.write("table", b"newest", 3)
        assert len(list(folder.path.iterdir())) == 2  # with its receipt
        if status != 9:
            break
    assert status == 0 and step > 5


def test_new_content_goes_beside_an_edit(tmp_path):
    folder = ResumableFolder(tmp_path)
    assert folder.write_or_add("log.csv", b"1") == folder.write_or_add("log.csv", b"2")
    (tmp_path / "log.csv").write_text("mine")
    assert folder.write_or_add("log.csv", b"3") == folder.write_or_add("log.csv", b"4")
    assert [(tmp_path / name).read_text() for name in ("log.csv", "log.new.csv")] == ["mine", "4"]
