"""Install the wheel as a user would, at both ends of what it allows, and run the demo and the audio tests."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel

ROOT = Path(__file__).parents[1]
OLDEST = (3, 11, 4)
DESCRIBE = """import ensurepip, sys, sysconfig
assert sys.version_info.releaselevel == "final" and not sysconfig.get_config_var("Py_GIL_DISABLED")
print(*sys.version_info[:3])"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def pythons():
    """By version: this one, those on PATH, and those of pyenv and uv."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [
        *filter(None, (shutil.which(f"python3.{minor}") for minor in range(OLDEST[1], 30))),
        *pyenv.glob("versions/3.*/bin/python"),
        *Path.home().glob(".local/share/uv/python/cpython-3.*/bin/python"),
    ]
    found = {}
    for python in candidates:
        answer = subprocess.run([python, "-c", DESCRIBE], capture_output=True, text=True)
        if answer.returncode == 0 and (version := tuple(map(int, answer.stdout.split()))) >= OLDEST:
            found[version] = python
    return found | {sys.version_info[:3]: sys.executable}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def check_install(python, requirements, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    options = {"cwd": folder, "env": environment | {"FEWSOUND_CACHE": str(folder / "cache")}}
    programs = folder / "venv" / "bin"
    run(python, "-m", "venv", programs.parent, **options)
    run(programs / "pip", "install", "--no-compile", *requirements, **options)
    assert re.search(
        r"knock-\d+\.wav\s+knock", run(programs / "fewsound", "demo", "--encoder", "fast", **options)
    )
    run(programs / "pip", "install", "--no-compile", "pytest", "hypothesis", **options)
    run(
        programs / "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-W",
        "error",
        ROOT / "tests" / "audio",
        **options,
    )
    shutil.rmtree(programs.parent)


def test_the_newest_dependencies_under_the_newest_python(pythons, wheel, tmp_path):
    check_install(pythons[max(pythons)], [wheel], tmp_path)


def test_the_lowest_dependencies_under_the_oldest_python(pythons, wheel, tmp_path):
    if min(pythons)[:2] != OLDEST[:2]:
        pytest.skip("no Python 3.11 on this machine")
    required = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert all(">=" in each for each in required)
    check_install(pythons[min(pythons)], [wheel, *(each.replace(">=", "==") for each in required)], tmp_path)
