"""oidc-provider-mock, and a server of the official MCP SDK that takes its tokens.

oauth_servers.py PROVIDER_FD SERVER_FD, which are listening sockets on loopback
"""

import os
import socket
import sys
import threading

import httpx
import oidc_provider_mock
import uvicorn
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from werkzeug.serving import make_server

os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
listeners = [socket.socket(fileno=int(fd)) for fd in sys.argv[1:]]
issuer, base = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in listeners)


class Verifier:
    async def verify_token(self, token):
        answer = httpx.get(f"{issuer}/userinfo", headers={"Authorization": f"Bearer {token}"})
        if answer.status_code != 200:
            return None
        user = answer.json()["sub"]
        return AccessToken(token=token, client_id=user, scopes=["openid"], resource=f"{base}/mcp")


auth = AuthSettings(
    issuer_url=issuer, resource_server_url=f"{base}/mcp", required_scopes=["openid"]
)
server = MCPServer("protected", token_verifier=Verifier(), auth=auth)


@server.tool()
def whoami() -> str:
    """Who has signed in."""
    return f"You are {get_access_token().client_id}."


app = oidc_provider_mock.app(require_client_registration=True)
provider = make_server("127.0.0.1", 0, app, threaded=True, fd=listeners[0].fileno())
threading.Thread(target=provider.serve_forever, daemon=True).start()
uvicorn.Server(uvicorn.Config(server.streamable_http_app())).run([listeners[1]])
