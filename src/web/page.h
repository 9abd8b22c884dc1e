/*
 * page.h - the web page, from plain data.
 *
 * It is forms and links, all relative, and works without its script. A view has
 *
 *	desk, person   their names
 *	owner          whether this is the owner, who alone sees more than requests
 *	said           words about what was just done
 *
 * and for the home page
 *
 *	requests       of approvals/pending.h, from the place "from", of "waiting" in all
 *	overview       of state/overview.h
 *	messages       [{id, thread, kind, time, priority, did, text, folder}]
 *	runs           of history/commit_info.h; these two newest first
 *	days           [{day, usd, tokens, runs}], oldest first
 *
 * or for a timeline
 *
 *	thread, state, records, whole   its name, and the end of its transcript
 */
#pragma once

#include "web/markup.h"

typedef void PagePart(Markup *html, const json_t *view);

/* A whole document around one of the three below. */
char *page_render(PagePart *part, const json_t *view, GTimeZone *zone, Time now);

PagePart page_home, page_timeline;

/* Nothing but what is said, and a way back. */
PagePart page_notice;

/* Sections of the home page. */
PagePart page_requests, page_spend;

/* The daemon's own lines under a message. */
void page_add_saw(Markup *html, const json_t *message);
