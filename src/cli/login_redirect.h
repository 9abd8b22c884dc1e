/*
 * login_redirect.h - wait for the address to which a provider sends the owner's browser.
 *
 * It arrives on a loopback port; or, if the browser is on another machine, the owner
 * pastes it on stdin.
 */
#pragma once

#include <glib.h>

typedef struct Redirect Redirect;

/* Listens on port, or with 0 on any. Only an address with this state is taken. */
Redirect *redirect_new(int port, const char *state, GError **err);
void redirect_free(Redirect *redirect);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redirect, redirect_free)

const char *redirect_uri(const Redirect *redirect);

/* The parameters of its query, which redirect owns. */
GHashTable *redirect_wait(Redirect *redirect, GError **err);
