/*
 * sent.h - the sent log's files: what the owner was told, by day.
 *
 *	memory/sent/2027-03/2027-03-01.md            from clean threads
 *	memory/sent/2027-03/2027-03-01.external.md   from tainted ones; stamped
 *	memory/sent/2027-03/2027-03-01.2.md          once the first is full
 *
 * An entry is a heading and the message, quoted line by line. So no message can
 * pass for a heading or reach the front matter, where its stamp is.
 *
 * A line after the quote marks one whose thread had the personal label.
 *
 * In memory an entry is {id, at, kind, topic, text, tainted, personal}; ids sort by time.
 * Returned pointers are the caller's.
 */
#pragma once

#include "base/labels.h"
#include "base/message.h"

/* A file of this size is full, so that adding to the log costs the same all day. */
#define SENT_FULL (64 * 1024)

json_t *sent_entry(const Message *message);

/* The path of a file for the entry's day and trust. Parts count from 1. */
char *sent_path(const json_t *entry, int part, GTimeZone *zone);

/* Appends to a file's text, which may be empty. */
void sent_append(GString *file, const json_t *entry, GTimeZone *zone);

/* Adds an entry to an array of the latest few, oldest first. */
void sent_keep_latest(json_t *latest, json_t *entry);

/* The latest few entries in the files. */
json_t *sent_read_latest(int root, GTimeZone *zone);

/* A line for each, for a thread with these labels, but for those whose ids are in known.
 * Sets *personal if one of the lines has that label. */
char *sent_render(const json_t *latest, Labels labels, const json_t *known,
    GTimeZone *zone, bool *personal);
