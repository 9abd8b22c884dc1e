/*
 * secrets.h - the secrets that a desk knows, and keeping them out of text.
 *
 * A secret is the file secrets/NAME, without its final newline; else the
 * environment variable NAME, which is known from the first time it is asked for.
 *
 * secrets/NAME.login is no secret that can be asked for, but its tokens are redacted.
 */
#pragma once

#include "base/json.h"

#define LOGIN_SUFFIX ".login"

typedef struct Secrets Secrets;

/* root is the desk, and must stay open. */
Secrets *secrets_load(int root);
void secrets_free(Secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_free)

int secrets_root(const Secrets *secrets);

/* The names of the logins in the desk root. */
GPtrArray *secrets_logins(int root);

/* Reads secrets/ again. Old values are still redacted. */
void secrets_reload(Secrets *secrets);

/* Writes secrets/NAME in the desk root, as its owner would. */
bool secrets_save(int root, const char *name, const char *value, GError **err);

/* Valid as long as secrets. The error says how to set a missing one. */
const char *secrets_get(Secrets *secrets, const char *name, GError **err);

/* text with the secret in place of each {NAME}. */
char *secrets_fill(Secrets *secrets, const char *text, GError **err);

/* The name of a secret that text holds, or NULL. */
const char *secrets_find(const Secrets *secrets, const char *text);

/* The same for bytes, which may be NULL. */
const char *secrets_find_in(const Secrets *secrets, GBytes *bytes);

/* A copy of text with [secret NAME] for each secret, plain or in a common encoding. */
char *secrets_redact(const Secrets *secrets, const char *text);

/*
 * The last offset up to limit at which text that is still growing can be cut: within no
 * secret, nor within what more bytes may make one.
 */
size_t secrets_boundary(
    const Secrets *secrets, const char *bytes, size_t size, size_t limit);

/* text_line(), redacted first: half a secret cannot be found. secrets may be NULL. */
char *secrets_quote(const Secrets *secrets, const char *text, size_t max);

/* secrets_redact(), in place, for every string within an object or array. */
void secrets_redact_json(const Secrets *secrets, json_t *value);
