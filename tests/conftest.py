import os
from pathlib import Path

import pytest
from hypothesis import settings

import fewsound  # noqa: F401 (it turns telemetry off, before a test imports ONNX Runtime)

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWSOUND_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real audio, which is not part of the project."""
    folder = Path(os.environ.get("FEWSOUND_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("no real audio: set FEWSOUND_DATA")
    return folder


@pytest.fixture
def run(capsys):
    """Run the command in this process; gives the exit status, standard output and standard error."""
    from fewsound.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
