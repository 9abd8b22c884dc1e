import pytest
from harness import Desk
from scripted import ScriptedModel

from web import self_signed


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
    return self_signed(tmp_path_factory.mktemp("tls"))
