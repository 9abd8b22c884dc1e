/*
 * urls.h - the URLs that a tainted thread may fetch unasked.
 *
 * A URL that the model makes up can carry whatever it knows. So can its choice among
 * many links, if it knows something secret. The more a thread has read, the fewer
 * URLs pass:
 *
 *	                                 the owner's   a page's links   a tool's links
 *	outside content                  pass          pass             pass
 *	and a message about mail (2)     pass          pass (1)         pass
 *	and mail or an L0 tool's output  pass          pass (1)         ask
 *	and private text                 pass          ask              ask
 *
 * (1) Once it has a tool's links, by which it can be led to any page, only the links
 * in pages whose own URL is the owner's.
 *
 * (2) Such as the brief, which is shown with the owner's next message. A stranger's page
 * can offer thousands of links to spell with; a search offers a few, which it chooses.
 */
#pragma once

#include "daemon/tools/call.h"

/* Why the owner must be asked about fetching url, as a constant; or NULL. */
const char *urls_concern(const Call *call, const char *url);

/* The URLs in text that the timer or sub-task which the call makes may fetch unasked. */
json_t *urls_to_pass_on(const Call *call, const char *text);

/* The links in a tool's output, but for those that the model may have supplied. */
json_t *urls_in_output(const Call *call, const char *output);

/* The key in Outcome.seen whose value is the URL that a long page came from. */
char *urls_page_key(const char *page);

/* Whether the owner typed or approved it. */
bool urls_is_owners(const Call *call, const char *url);
