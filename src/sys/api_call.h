/*
 * api_call.h - a request to a web API, described as JSON so that it can be built and
 * queued without being sent.
 *
 *	url      may hold a token: never show or store a call
 *	method   POST with a body or an upload, else GET
 *	token    sent as a bearer token
 *	body     sent as JSON
 *	upload   {name, type, field} of a file
 *
 * All but url may be left out. An upload with a field goes in a form, whose other fields
 * are the body's members; one without is the whole body.
 */
#pragma once

#include "base/json.h"
#include "sys/http.h"

/* file is the upload's bytes. Of options, timeout, limit, done and data are used. */
Transfer *api_call_start(
    Http *http, const json_t *call, GBytes *file, const HttpRequest *options);

/* The response's body as JSON, or NULL. */
json_t *api_answer(const HttpResponse *response);

/* Why a response is a failure: the transfer's error, or the status and the server's
 * words. */
char *api_failure(const HttpResponse *response);

/* Whether trying again may help. */
bool api_is_transient(const HttpResponse *response);
