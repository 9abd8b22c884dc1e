/*
 * page.h - the web page, from plain data.
 *
 * It is forms and links, all relative, and works without its script. A view has
 *
 *	desk, person   their names
 *	owner          whether this is the owner, who alone sees more than requests
 *	title          of the page, unless it is the home page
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
 * A conversation, which the home page has too, takes
 *
 *	talk     {thread, state, reason, records, whole, unread}: the end of its
 *	         transcript, and the owner's messages that are not in that yet
 *	answer   to a verb
 *
 * The page of timers takes
 *
 *	timers   [{name, text, schedule, next, paused, tainted}], each with its last
 *	         slot's {outcome, reason, thread, last}
 *	whole    whether those are all
 *
 * and that of memory a path, next if there is more, and either of
 *
 *	entries                  [{name, path, time}] of a folder
 *	text, stamped, changes   of a file; a change is a commit_info with its diff
 *
 * An element with data-part and an id is one that the script may replace.
 */
#pragma once

#include "web/markup.h"

typedef void PagePart(Markup *html, const json_t *view);

/* A whole document around one of those below. */
char *page_render(PagePart *part, const json_t *view, GTimeZone *zone, Time now);

PagePart page_home, page_thread, page_timers, page_memory;

/* Nothing but what is said, and a way back. */
PagePart page_notice;

/* Sections of the home page. */
PagePart page_requests, page_request_cards, page_spend;

void page_add_conversation(Markup *html, const json_t *view, bool at_home);

/* A message's text, its files, and the daemon's own lines under it. */
void page_add_message_body(Markup *html, const json_t *message);
