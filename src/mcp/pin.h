/*
 * pin.h - a server's tool, written down as a tool.md.
 *
 * Each pin holds all that it takes to reach its server, so an approval is bound to
 * that too. Of what a server says, only descriptions and schemas get in: how far
 * a tool is trusted is for the owner to write.
 */
#pragma once

#include "base/json.h"

/* The schema of the mcp: key. */
extern const char pin_schema[];

/* A name that every model API takes. With distinct, it ends in a digest of the tool's. */
char *pin_name(const char *server, const char *tool, bool distinct);

/* The part of a pin's front matter that says how its server is started or reached. */
json_t *pin_server(const json_t *front);

/* The front matter for an entry of tools/list: what base has, L2 unless it has a risk. */
json_t *pin_front(json_t *base, const json_t *listed, GError **err);

char *pin_description(const json_t *listed);

/* One key on each line, so that a change to a schema is easy to see in a diff. */
char *pin_render(json_t *front, const char *description);
