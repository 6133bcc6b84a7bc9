import shutil

import pytest
from fastapi.testclient import TestClient
from served import demo_classifier

from fewsound.studio.app import create_app
from fewsound.studio.project import Project


@pytest.fixture(scope="session")
def saved_demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.fewsound"
    demo_classifier().save(path)
    return path


@pytest.fixture
def model(saved_demo, tmp_path):
    return shutil.copyfile(saved_demo, tmp_path / "home.fewsound")


@pytest.fixture
def client(model):
    with TestClient(create_app(Project(model)), "http://localhost:8000") as client:
        yield client
