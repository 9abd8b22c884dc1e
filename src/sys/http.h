/*
 * http.h - concurrent transfers on the main loop, over libcurl's multi interface.
 *
 * Connections are reused, and every transfer has a deadline. Unless its setup
 * says otherwise, a transfer speaks only HTTP and HTTPS, follows no redirect,
 * and uses the environment's proxy for all but loopback.
 */
#pragma once

#include <stdbool.h>

#include <curl/curl.h>
#include <glib.h>

typedef struct Http Http;
typedef struct Transfer Transfer;

typedef struct {
	long status;       /* 0 if none came */
	const char *error; /* why the transfer broke, or NULL; never holds the URL */
	CURLcode code;
	GString *body; /* empty if chunk took it */
	CURL *easy;    /* for http_header() and curl_easy_getinfo() */
} HttpResponse;

/* Copied by http_start(). All but url, timeout and done may be left out. */
typedef struct {
	const char *url;
	const char *method;         /* POST with a body, else GET */
	const char *const *headers; /* "Name: value", ending in NULL */
	GBytes *body;
	GTimeSpan timeout;
	size_t limit; /* of the response's bytes; 64 MiB if 0 */
	/* Sets further options: another protocol, a guard on connects. */
	void (*setup)(CURL *easy, void *data);
	/* Takes the body as it comes; false ends the transfer. */
	bool (*chunk)(
	    const HttpResponse *response, const char *bytes, size_t size, void *data);
	/* Called once, never from within http_start(). The transfer ends with it. */
	void (*done)(const HttpResponse *response, void *data);
	void *data;
} HttpRequest;

Http *http_new(void);

/* Cancels what is under way. */
void http_free(Http *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Http, http_free)

Transfer *http_start(Http *http, const HttpRequest *request);

/* Makes the body a form, which the caller fills at once. The transfer owns it. */
curl_mime *http_form(Transfer *transfer);

/* done is not called. Not from within its own done, nor any transfer's chunk. */
void http_cancel(Transfer *transfer);

/* A header of the response, or NULL. Valid until the next call. */
const char *http_header(const HttpResponse *response, const char *name);

/* What Retry-After or its kin ask for, up to a day, or 0. */
GTimeSpan http_retry_after(const HttpResponse *response);

/* start is "Name: " and any scheme. No value can become a header of its own. */
char *http_header_line(const char *start, const char *value);

bool http_is_loopback(const char *url);

/* What http_start() sets for any transfer, for a caller that is off the main loop. */
void http_aim(CURL *easy, const char *url);
