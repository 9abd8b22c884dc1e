/*
 * login.h - an OAuth login, and a token that is good for the next request.
 *
 * A login is the JSON file secrets/NAME.login:
 *
 *	url            its tokens go to this scheme, host and port, and to no other
 *	issuer, authorize_url, token_url, resource, scope, port     where and for what
 *	client_id, client_secret, client_auth                       who we are there
 *	given          the options that the owner typed, for the next sign-in
 *	access_token, refresh_token
 *	previous_token the access token before this one, which is still redacted
 *	issued         a Time, which also tells one token from the next
 *	renew_at       a Time
 *	lapsed         why only the owner can renew it
 *
 * A refresh token is often good once. So only `nightdesk login --renew` uses one: under a
 * lock, and in a session of its own, so that it stores the answer even if whoever asked
 * for it is killed meanwhile. Everyone else only reads the file.
 */
#pragma once

#include "base/clock.h"
#include "base/secrets.h"

bool login_check_name(const char *name, GError **err);

/* The error says how to sign in. */
json_t *login_load(int root, const char *name, GError **err);

/* On success it survives power loss. The caller holds the lock. */
bool login_save(int root, const char *name, const json_t *login, GError **err);

/* Waits for the right to change a login. Closing the descriptor gives it up. */
int login_lock(int root, const char *name, GError **err);

/* Whether its tokens may be sent to url. login may be NULL. */
bool login_covers(const json_t *login, const char *url);

/* Whether it exists and has not lapsed. The error says what the owner must do. */
bool login_is_usable(int root, const char *name, GError **err);

typedef struct LoginWait LoginWait;

typedef struct {
	const char *header; /* "Authorization: ..."; or NULL, and an error */
	const char *error;
	Time issued;
} LoginToken;

/* Called once, from the main loop. The wait ends with it. */
typedef void LoginReady(const LoginToken *token, void *data);

/*
 * Gets a token for url, renewed first if it is about to expire, or was issued at refused:
 * the time of one that the server has just answered with 401, else 0.
 */
LoginWait *login_token(Secrets *secrets, const char *name, const char *url, Time refused,
    LoginReady *ready, void *data);

/* ready is not called. A renewal goes on by itself. */
void login_cancel(LoginWait *wait);
