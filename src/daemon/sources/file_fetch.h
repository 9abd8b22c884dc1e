/*
 * file_fetch.h - get one file of a person's message, and the words in it if it is speech.
 *
 * A request that may yet succeed is made a few times. Nothing here is durable.
 */
#pragma once

#include "daemon/desk/desk.h"

typedef struct FileFetch FileFetch;

/* Borrowed for the length of the callback. */
typedef struct {
	GBytes *bytes;          /* NULL if it could not be had */
	const char *transcript; /* or NULL */
	const char *failure;    /* why there are no bytes, or no transcript of speech */
} FetchedFile;

/* Called once, never from within file_fetch_start(). The fetch ends with it. */
typedef void FileFetched(const FetchedFile *fetched, void *data);

/* sender and file are as in intake.h. */
FileFetch *file_fetch_start(
    Desk *desk, const char *sender, json_t *file, FileFetched *done, void *data);

/* done is not called. */
void file_fetch_cancel(FileFetch *fetch);
