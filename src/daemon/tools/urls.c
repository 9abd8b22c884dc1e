#include "daemon/tools/urls.h"

#include <string.h>

#include "base/layout.h"
#include "base/text.h"
#include "daemon/memory/context.h"
#include "web/download.h"
#include "web/quote.h"
#include "web/spelling.h"

/* Each URL that a tainted thread passes on costs a search of the owner's words. */
#define MOST_CHECKED 200

/* All the text in which a URL counts as typed or approved by the owner. */
static char *
owners_text(const Call *call)
{
	g_autofree char *said =
	    strings_join(call->context ? thread_owner_words(call->context) : NULL, "\n");
	g_autofree char *carried =
	    strings_join(call->context ? call->context->session.urls : NULL, "\n");
	return g_strjoin("\n", said, carried, context_instructions(call->desk), NULL);
}

char *
urls_page_key(const char *page)
{
	g_autofree char *digest = text_digest(page, strlen(page));
	return g_strconcat("fetched/", digest, NULL);
}

/* A long page is kept whole in work/. Its links count until a tool changes that file. */
static bool
is_in_kept_page(const Call *call, const char *url, const char *result)
{
	const char *named = strstr(result, KEPT_DIR "/");
	if (!named)
		return false;
	g_autofree char *path = g_strndup(named, strcspn(named, "] \n"));
	g_autoptr(GBytes) bytes =
	    store_read(call->desk->store, path, DOWNLOAD_LIMIT, NULL);
	if (!bytes)
		return false;
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_autofree char *key = quote_is_in_text(url, text) ? urls_page_key(text) : NULL;
	const char *asked = key ? thread_seen(call->context, key) : NULL;
	return asked && !quote_may_be_echo(url, asked);
}

/* With owners, only a page counts whose own URL is in that text. */
static bool
is_in_page(const Call *call, const char *url, const char *owners)
{
	g_autoptr(json_t) pages = thread_results_of(call->context, "fetch");
	for (size_t i = json_array_size(pages); i-- > 0;) {
		const char *result = json_string_value(json_array_get(pages, i));
		if (!quote_is_in_page(url, result) && !is_in_kept_page(call, url, result))
			continue;
		g_autofree char *address = quote_page_url(result);
		if (!owners || (address && spelling_is_typed(address, owners)))
			return true;
	}
	return false;
}

bool
urls_is_owners(const Call *call, const char *url)
{
	g_autofree char *owners = owners_text(call);
	return spelling_is_typed(url, owners);
}

const char *
urls_concern(const Call *call, const char *url)
{
	g_autofree char *owners = call->tainted ? owners_text(call) : NULL;
	if (!owners || spelling_is_typed(url, owners))
		return NULL;
	if (call->private)
		return "this thread has read both private text and outside content, and the URL did not come from you";

	const json_t *links = call->context ? call->context->session.links : NULL;
	bool wary = call->personal && json_object_size(links);
	if (call->context && is_in_page(call, url, wary ? owners : NULL))
		return NULL;
	if (json_object_get(links, url) && !call->context->session.read_personal)
		return NULL;
	if (wary && (json_object_get(links, url) || is_in_page(call, url, NULL)))
		return "this thread knows things from your mail or your tools, and could signal them to a site by which links it opens";
	return "this thread has read outside content, and the URL came neither from you nor from a page that it fetched";
}

json_t *
urls_to_pass_on(const Call *call, const char *text)
{
	g_autoptr(json_t) found = spelling_find_urls(text, true);
	if (!call->tainted || call->approval)
		return g_steal_pointer(&found);

	static const char *const schemes[] = { "", "http://", "https://" };
	g_autofree char *owners = owners_text(call);
	json_t *typed = json_array();
	for (size_t i = 0; i < MIN(json_array_size(found), MOST_CHECKED); i++)
		for (size_t s = 0; s < G_N_ELEMENTS(schemes); s++) {
			g_autofree char *url = g_strconcat(schemes[s],
			    json_string_value(json_array_get(found, i)), NULL);
			if (strstr(url, "://") && spelling_is_typed(url, owners)) {
				strings_add(typed, url);
				break;
			}
		}
	return typed;
}

/* The arguments of the session's calls, which a tool may have kept or read from a file.
 */
static char *
earlier_arguments(const Call *call)
{
	GString *text = g_string_new(NULL);
	const json_t *turns = call->context ? call->context->session.turns : NULL;
	for (size_t i = 0; i < json_array_size(turns); i++) {
		const json_t *calls = json_object_get(json_array_get(turns, i), "calls");
		for (size_t c = 0; c < json_array_size(calls); c++) {
			const json_t *earlier = json_array_get(calls, c);
			if (!field_is(earlier, "name", "fetch") &&
			    json_object_get(earlier, "args"))
				json_append_text(text, json_object_get(earlier, "args"));
		}
	}
	return g_string_free(text, FALSE);
}

json_t *
urls_in_output(const Call *call, const char *output)
{
	/* Tools print JSON, in which these two are often escaped. */
	g_autoptr(GString) text = g_string_new(output);
	g_string_replace(text, "\\/", "/", 0);
	g_string_replace(text, "\\u0026", "&", 0);
	g_string_replace(text, "\\n", " ", 0);

	g_autofree char *asked = json_to_text(call->args),
	                *earlier = earlier_arguments(call);
	json_t *links = spelling_find_urls(text->str, false);
	quote_drop_echoes(links, asked, earlier);
	return links;
}
