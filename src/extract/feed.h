/*
 * feed.h - RSS, Atom and JSON Feed as text: all that a feed reader shows of each entry.
 *
 * A long feed lists all its entries first, each with its summary, so that one entry's
 * full text does not hide the others. The full texts follow.
 */
#pragma once

#include "base/json.h"
#include "extract/links.h"

/* NULL if text, which is UTF-8, is no feed. base and links may be NULL. */
char *feed_to_text(const char *text, const char *base, LinkList *links);

/* The same as an array of {id, text}. An entry keeps its id when it is edited. */
json_t *feed_to_entries(const char *text, const char *base);

/* The rest is for the readers of each format. */

typedef struct {
	char *title, *link, *id;
	json_t *details;  /* {LABEL: {VALUE: true}}, in the order given */
	GPtrArray *texts; /* the summary first */
} FeedEntry;

typedef struct {
	const char *base;
	LinkList *links;
	GPtrArray *entries; /* the first describes the feed itself */
	bool malformed;
} Feed;

FeedEntry *feed_add_entry(Feed *feed);

/* These three ignore what is NULL or blank, and repeats. The last takes text. */
void feed_add_detail(FeedEntry *entry, const char *label, const char *value);
void feed_add_link(
    FeedEntry *entry, const char *label, const char *url, const char *type);
void feed_add_text(FeedEntry *entry, char *text);

/* False if it is no feed of that format. */
bool feed_read_xml(Feed *feed, const char *xml);
bool feed_read_json(Feed *feed, const char *text);
