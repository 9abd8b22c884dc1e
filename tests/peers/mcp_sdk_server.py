"""A server made with the official MCP SDK: on stdio, or on the listening socket FD.

mcp_sdk_server.py [FD]
"""

import socket
import sys
from importlib.metadata import version
from typing import Annotated

import uvicorn
from pydantic import Field

if version("mcp").startswith("1."):
    from mcp.server.fastmcp import FastMCP as Server
else:
    from mcp.server.mcpserver import MCPServer as Server

server = Server("sdk")
Region = Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]


@server.tool(name="weather.today")
def weather(region: Region, days: int | None = None) -> str:
    """The weather in a region."""
    return f"Rain in {region}."


@server.tool()
def divide(a: int, b: int) -> float:
    """Divides a by b."""
    return a / b


if len(sys.argv) == 1:
    server.run()
else:
    listener = socket.socket(fileno=int(sys.argv[1]))
    uvicorn.Server(uvicorn.Config(server.streamable_http_app())).run([listener])
