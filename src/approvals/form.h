/*
 * form.h - a request's file: written for a person, and read when it comes back.
 *
 * Only the daemon's own words start a line. All that a model or a tool wrote is
 * indented, so it can pass for no heading, and Markdown shows it as it is.
 *
 * Texts are as text_decode() gives them. Returned strings are the caller's.
 */
#pragma once

#include "approvals/request.h"
#include "base/file.h"

#define FORM_LIMIT (8 * MIB)
#define REPLY_LIMIT (64 * KIB)

/* The whole file of a new request. */
char *form_issue(const Request *request, GTimeZone *zone);

/* The file of a private one, with a digest in place of all that a model or tool wrote. */
char *form_stub(const Request *request, const char *digest, GTimeZone *zone);

/* A request as it is shown: if private, with its whole text as its file. It borrows. */
Request form_unsealed(const Request *request);

/* The whole file without front matter or room for a reply, for a message. */
char *form_announce(const Request *request);

/* What form_announce() gave, without its advice on how to decide. */
char *form_without_deciding(const char *announced);

/* The sentence that says when it expires. */
char *form_expiry(const Request *request, GTimeZone *zone);

/* The file as it stands, with its votes. */
char *form_current(const Request *request);

/* A file as it was issued: without votes or a reply. This is what is signed. */
char *form_as_issued(const char *text);

/* What is under the Reply heading, or NULL. */
char *form_reply(const char *text);

/* A file with this added to its reply. */
char *form_add_reply(const char *text, const char *reply);

typedef enum {
	FORM_INTACT,  /* but for white space and the reply */
	FORM_EDITED,  /* it has other arguments */
	FORM_DAMAGED, /* it was changed elsewhere, or its arguments cannot be read */
	FORM_FOREIGN, /* it is not this request's file */
} FormState;

/* Sets *args if it was edited, and err if it is damaged. name is for errors. */
FormState form_compare(const Request *request, const char *text, const char *name,
    json_t **args, GError **err);

/* How a request ended. All but decision may be left out. */
typedef struct {
	/* approved, answered, rejected, expired, withdrawn, reissued or voided */
	const char *decision;
	const char *outcome; /* of an approved call: ran, failed, unknown, not run */
	const char *remark;
	bool private;      /* the remark is, and is left out of the file */
	const char *reply; /* what the owner wrote in its file */
	Time time;
} RequestEnd;

/* The file for closed/. */
char *form_close(const Request *request, const RequestEnd *ending, GTimeZone *zone);

/* Where a vote's proof is kept. suffix is "sig", "signed" or "signer". */
char *form_proof_path(const Request *request, const Vote *vote, const char *suffix);
