/*
 * download.h - GET a URL that a model chose.
 *
 * Each connection's address is checked as it is made, after every name lookup and
 * every redirect. So no proxy is used, and no connection is shared with anyone.
 */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "sys/http.h"

#define DOWNLOAD_LIMIT (10 * MIB)

typedef struct Download Download;

typedef struct {
	const char *url;  /* the last, after redirects */
	const char *type; /* the Content-Type, or "" */
	GBytes *body;
	bool cut;                    /* there was more than DOWNLOAD_LIMIT */
	const char *etag, *modified; /* its validators, or NULL */
	bool unchanged;              /* it is as the request knew it, and has no body */
} Document;

/*
 * Called once, never from within download_start(). The error is EX_TEMPFAIL if the
 * source is down, which is said only after several tries.
 */
typedef void Downloaded(const Document *document, const GError *err, void *data);

/* Copied by download_start(). The lists are those of sites.h. */
typedef struct {
	const char *url;
	json_t *private; /* may be reached although they are not public */
	json_t *only;    /* unless NULL, redirects must stay on these */
	json_t *known;   /* {url, etag, modified} of an earlier Document, or NULL */
	Downloaded *done;
	void *data;
} DownloadRequest;

/* NULL if the URL will not do. */
Download *download_start(Http *http, const DownloadRequest *request, GError **err);

/* The name of a document's file, by its URL. */
char *download_name(const Document *document);

/* done is not called. */
void download_cancel(Download *download);
