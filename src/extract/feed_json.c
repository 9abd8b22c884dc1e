/* feed_json.c - JSON Feed, versions 1 and 1.1. */
#include <string.h>

#include "extract/feed.h"
#include "extract/html.h"

static void
add_link(const Feed *feed, FeedEntry *entry, const char *label, const char *reference,
    const char *type)
{
	g_autofree char *url = html_resolve(feed->base, reference);
	feed_add_link(entry, label, url, type);
}

static void
read_details(const Feed *feed, FeedEntry *entry, const json_t *item)
{
	feed_add_detail(entry, "Date", field_str(item, "date_published"));
	feed_add_detail(entry, "Updated", field_str(item, "date_modified"));
	feed_add_detail(entry, "By", field_str(json_object_get(item, "author"), "name"));
	size_t i;
	const json_t *value;
	json_array_foreach(json_object_get(item, "authors"), i, value)
		feed_add_detail(
		    entry, "By", field_str(value, "name") ?: field_str(value, "url"));
	json_array_foreach(json_object_get(item, "tags"), i, value)
		feed_add_detail(entry, "Tags", json_string_value(value));
	json_array_foreach(json_object_get(item, "attachments"), i, value)
		add_link(feed, entry, "Attachment", field_str(value, "url"),
		    field_str(value, "mime_type"));
	add_link(feed, entry, "Related", field_str(item, "external_url"), NULL);
	add_link(feed, entry, "Image",
	    field_str(item, "image") ?: field_str(item, "banner_image"), NULL);
	add_link(feed, entry, "Next page", field_str(item, "next_url"), NULL);
}

/* The feed itself is read like an item. */
static void
read_item(Feed *feed, const json_t *item)
{
	FeedEntry *entry = feed_add_entry(feed);
	entry->title = g_strdup(field_str(item, "title"));
	const json_t *id = json_object_get(item, "id");
	entry->id =
	    json_is_number(id) ? json_to_text(id) : g_strdup(json_string_value(id));
	entry->link = html_resolve(feed->base,
	                  field_str(item, "url") ?: field_str(item, "home_page_url"))
	    ?: html_resolve(NULL, field_str(item, "id"));
	read_details(feed, entry, item);
	feed_add_text(entry,
	    g_strdup(field_str(item, "summary") ?: field_str(item, "description")));
	const char *html = field_str(item, "content_html");
	feed_add_text(entry,
	    html ? html_to_text(html, entry->link ?: feed->base, feed->links) : NULL);
	feed_add_text(entry, g_strdup(field_str(item, "content_text")));
}

bool
feed_read_json(Feed *feed, const char *text)
{
	g_autoptr(json_t) json = strstr(text, "jsonfeed.org")
	    ? json_from_outside(text, strlen(text), NULL)
	    : NULL;
	if (!strstr(field_str(json, "version") ?: "", "jsonfeed.org/version/"))
		return false;
	read_item(feed, json);
	size_t i;
	const json_t *item;
	json_array_foreach(json_object_get(json, "items"), i, item)
		read_item(feed, item);
	return true;
}
