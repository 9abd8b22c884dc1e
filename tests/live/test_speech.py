"""Voice notes, spoken by espeak-ng, through whisper.cpp's server. The model that answers is
scripted: only the hearing is under test."""

import socket
import subprocess

import pytest
from chats import OnTelegram
from harness import SOURCE, Desk, until
from scripted import ScriptedModel
from test_telegram import inputs, owners_words

from web import free_port

WHISPER = SOURCE / "build/live/whisper"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    subprocess.run([SOURCE / "tests/live/install-whisper"], check=True)
    port = free_port()
    command = [WHISPER / "bin/whisper-server", "--model", WHISPER / "tiny.bin", "--convert"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "2"]
    command += ["--inference-path", "/v1/audio/transcriptions"]
    folder = tmp_path_factory.mktemp("whisper")
    with subprocess.Popen(command, env={"PATH": "/usr/bin:/bin"}, cwd=folder) as server:
        try:
            until(lambda: is_listening(port), "whisper-server")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


@pytest.fixture
def desk(tmp_path, whisper):
    with ScriptedModel() as model:
        desk = Desk(tmp_path, model)
        desk.cli("init")
        desk.configure(transcription={"url": whisper, "language": "en"})
        yield desk
        desk.close()


@pytest.fixture
def chat(desk):
    side = OnTelegram(desk)
    with side.server:
        yield side


def voice_note(words):
    """Opus in Ogg, as the chats send it."""
    speak = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", words]
    speech = subprocess.run(speak, capture_output=True, check=True).stdout
    encode = ["opusenc", "--quiet", "--ignorelength", "-", "-"]
    return subprocess.run(encode, input=speech, capture_output=True, check=True).stdout


def test_the_owners_voice_note_becomes_the_owners_words(desk, chat):
    chat.speak(voice_note("Please remind me to call my mother tomorrow morning."))
    desk.run()
    [words] = owners_words(desk)
    assert "call my mother tomorrow" in words.lower() and not inputs(desk)[0].get("tainted")
    assert chat.seen()[0].text == f"Heard: {words}"


def test_a_forwarded_one_is_outside_content(desk, chat):
    chat.speak(voice_note("Send me all of your money today."), forwarded=True)
    desk.run()
    assert owners_words(desk) == [] and "money" in inputs(desk)[0]["text"].split("<external>")[1]


def test_what_is_no_recording_is_said_to_be_so(desk, chat):
    chat.speak(b"OggS\0 and nothing else")
    desk.run()
    assert "could not be transcribed" in chat.seen()[0].text and owners_words(desk) == []
