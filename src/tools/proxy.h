/*
 * proxy.h - a tool's only way out of its sandbox.
 *
 *	tool --plain HTTP--> proxy --verified HTTPS, with the secret--> one of its hosts
 *
 * The tool never holds the secret. It cannot choose the connection's host or its
 * Host header, a redirect is handed back rather than followed, and an answer is
 * read whole, decompressed and redacted before the tool sees any of it.
 *
 * The token of a host's login is such a secret. After a 401 it is renewed, and the
 * request sent once more.
 *
 * A program that speaks HTTPS itself asks for CONNECT, and gets a tunnel to one of the
 * same hosts. Nothing is added to that, and nothing in it is read.
 */
#pragma once

#include "base/secrets.h"
#include "sys/http.h"
#include "sys/spawn.h"
#include "tools/tool.h"

/* A proxy for one child, which frees it. */
SpawnProxy proxy_new(Tool *tool, Secrets *secrets, Http *http);
