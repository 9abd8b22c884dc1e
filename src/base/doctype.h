/*
 * doctype.h - which kind of document a file is, and the config's convert:.
 *
 * It parses nothing, so the daemon may ask it about a stranger's file.
 */
#pragma once

#include "base/config.h"

/*
 * The usual extension of a format that has a converter, such as "docx"; else NULL. The
 * file's own signature counts first, then type, a Content-Type, then its name. Both may
 * be "".
 */
const char *doctype_of(GBytes *bytes, const char *type, const char *name);

/* Whether such a kind is plain text with markup, and needs no other program. */
bool doctype_is_text(const char *kind);

/* The owner's command for this file, from the checked section convert:; or NULL. */
const json_t *doctype_command(
    const json_t *converters, GBytes *bytes, const char *type, const char *name);

/* The program that such a command starts with. */
char *doctype_program(const json_t *command);

/* Whether the file becomes text by way of nightdesk-extract. */
bool doctype_is_convertible(
    const json_t *converters, GBytes *bytes, const char *type, const char *name);

/* The same, as far as a name alone can tell. */
bool doctype_has_name(const json_t *converters, const char *name);

bool doctype_check(Config *config, GError **err);
