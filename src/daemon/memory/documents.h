/*
 * documents.h - extraction with the desk's converters, and telling the owner of one
 * that is missing.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "extract/extract.h"

/* The checked section convert:, or NULL. */
json_t *documents_converters(const Desk *desk);

/* extract_start(), with desk and converters filled in. */
Extraction *documents_extract(Desk *desk, ExtractRequest request);

/* Tells the owner, once each, of the converters that a result names. */
void documents_report_missing(Desk *desk, const json_t *missing);

/* The same for a result, and for a sandbox that did not start. */
void documents_report(Desk *desk, const Extracted *result);

/* What the model is shown of a document: its text, or why there is none. */
char *documents_text(const Extracted *result);
