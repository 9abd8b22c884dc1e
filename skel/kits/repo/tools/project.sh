# The project, for the tools update and push. Each host must also be in that tool's tool.md.
# shellcheck shell=sh disable=SC2034,SC2016

fetch_url=https://git.example.com/you/app.git  # CHANGE
# With http://, the proxy adds the token and speaks HTTPS.
push_url=http://git.example.com/you/app.git  # CHANGE

# Both run in the repository, with $DEPS/bin first in PATH. Only the first has a network.
install_command='python3 -m venv "$DEPS" && pip install -qU --only-binary :all: -r requirements.txt'  # CHANGE
test_command='python -m pytest -q'  # CHANGE
