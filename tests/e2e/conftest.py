import subprocess

import pytest
from harness import Desk
from scripted import ScriptedModel


@pytest.fixture
def model():
    """A strict model server. A request that a real API would reject fails the test."""
    with ScriptedModel() as server:
        yield server
        assert server.rejected == []


@pytest.fixture
def bare(tmp_path, model):
    """A home in which no desk has been made."""
    desk = Desk(tmp_path, model)
    yield desk
    desk.close()


@pytest.fixture
def desk(bare):
    bare.cli("init")
    bare.configure()
    return bare


@pytest.fixture(params=["anthropic", "openai", "responses"])
def api(request, desk):
    """Runs a test once for each API."""
    desk.configure(api=request.param)
    return request.param


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """Self-signed, for 127.0.0.1; key.pem is beside it."""
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem"
