#include "extract/ooxml.h"

#include <string.h>

#include <archive.h>
#include <archive_entry.h>
#include <libxml/parser.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "extract/node.h"

/* A zip may lie about its sizes, so what is unpacked is counted too. */
#define MAX_UNPACKED (64 * MIB)

typedef struct archive Zip;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Zip, archive_read_free)

typedef struct {
	GString *out;
	const char
	    *within; /* only text below an element of this name counts; NULL for all */
	int depth, cells; /* how many such elements, and how many table cells, are open */
} Paragraphs;

static Zip *
zip_open(GBytes *bytes)
{
	Zip *zip = archive_read_new();
	archive_read_support_format_zip_seekable(zip);
	archive_read_open_memory(
	    zip, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return zip;
}

/* The name of the next member that is markup, or NULL. *status says why. */
static const char *
next_markup(Zip *zip, struct archive_entry **entry, int *status)
{
	while ((*status = archive_read_next_header(zip, entry)) == ARCHIVE_OK ||
	    *status == ARCHIVE_WARN) {
		const char *name = archive_entry_pathname(*entry) ?: "",
		           *dot = strrchr(name, '.');
		if (dot && text_is_among(dot + 1, "xml rels xhtml html htm"))
			return name;
	}
	return NULL;
}

bool
zip_check(GBytes *bytes, size_t limit, GError **err)
{
	static const char compound[] = "\xd0\xcf\x11\xe0";
	if (g_bytes_get_size(bytes) >= 4 &&
	    memcmp(g_bytes_get_data(bytes, NULL), compound, 4) == 0)
		return fail(err, EX_DATAERR,
		    "it has a password, or is an older format under a newer name");
	g_autoptr(Zip) zip = zip_open(bytes);
	struct archive_entry *entry = NULL;
	int status = 0;
	for (size_t total = 0; next_markup(zip, &entry, &status);)
		if ((total += MIN((size_t)archive_entry_size(entry), limit + 1)) > limit)
			return fail(err, EX_DATAERR,
			    "unpacked, its text is larger than the limit of %zu MiB",
			    limit / MIB);
	return status == ARCHIVE_EOF ||
	    fail(err, EX_DATAERR, "it is damaged, or was cut short");
}

/* The zip's markup, as GBytes by name. */
static GHashTable *
read_members(GBytes *bytes)
{
	GHashTable *members = g_hash_table_new_full(
	    g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
	g_autoptr(Zip) zip = zip_open(bytes);
	struct archive_entry *entry = NULL;
	int status = 0;
	size_t total = 0;
	for (const char *name; (name = next_markup(zip, &entry, &status));) {
		GByteArray *data = g_byte_array_new();
		guint8 buffer[16 * KIB];
		for (la_ssize_t got; total < MAX_UNPACKED &&
		     (got = archive_read_data(zip, buffer, sizeof buffer)) > 0;
		     total += got)
			g_byte_array_append(data, buffer, got);
		g_hash_table_insert(members, g_strconcat("/", name, NULL),
		    g_byte_array_free_to_bytes(data));
	}
	return members;
}

static xmlDoc *
parse_member(GHashTable *members, const char *path)
{
	GBytes *bytes = path ? g_hash_table_lookup(members, path) : NULL;
	return bytes
	    ? xmlReadMemory(g_bytes_get_data(bytes, NULL), (int)g_bytes_get_size(bytes),
	          NULL, NULL, XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING)
	    : NULL;
}

static void
end_with(GString *out, char separator)
{
	if (out->len && !g_ascii_isspace(out->str[out->len - 1]))
		g_string_append_c(out, separator);
}

/* Word, PowerPoint and charts all call a paragraph p, its text t, and a cell tc. */
static bool
enter(const xmlNode *node, void *data)
{
	Paragraphs *text = data;
	/* A Fallback repeats its neighbour for older programs. */
	if (node->type != XML_ELEMENT_NODE || node_is(node, "Fallback") ||
	    g_strcmp0(node_is(node, "fld") ? node_attribute(node, "type") : NULL,
	        "slidenum") == 0)
		return false;
	text->depth += text->within && node_is(node, text->within);
	text->cells += node_is(node, "tc");
	if (node_is(node, "t v") && (text->depth || !text->within))
		for (const xmlNode *child = node->children; child; child = child->next)
			if (child->type == XML_TEXT_NODE)
				g_string_append(text->out, (const char *)child->content);
	return true;
}

static void
leave(const xmlNode *node, void *data)
{
	Paragraphs *text = data;
	bool counts = text->depth || !text->within;
	text->depth -= text->within && node_is(node, text->within);
	text->cells -= node_is(node, "tc");
	if (!counts)
		return;
	if (node_is(node, "p br tab"))
		end_with(text->out, text->cells || node_is(node, "tab") ? ' ' : '\n');
	else if (node_is(node, "tc pt") && node->next && node_is(node->next, "tc pt"))
		g_string_append(text->out, node_is(node, "tc") ? "| " : " | ");
	else if (node_is(node, "tr strCache numCache"))
		g_string_append_c(text->out, '\n');
}

/* Appends a member's text after a label, if it has any. False if it cannot be parsed. */
static bool
append_member(GString *out, const char *label, GHashTable *members, const char *path,
    const char *within)
{
	g_autoptr(xmlDoc) doc = parse_member(members, path);
	g_autoptr(GString) text = g_string_new(NULL);
	if (doc)
		node_walk((const xmlNode *)doc, enter, leave,
		    &(Paragraphs){ .out = text, .within = within });
	if (!text_is_blank(text->str))
		g_string_append_printf(out, "%s%s\n", label, g_strchomp(text->str));
	return doc != NULL;
}

static xmlDoc *
relations_of(GHashTable *members, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path),
	                *name = g_path_get_basename(path);
	g_autofree char *relations = g_strconcat(folder, "/_rels/", name, ".rels", NULL);
	return parse_member(members, relations);
}

static char *
target_of(const xmlNode *relation, const char *from)
{
	g_autofree char *folder = g_path_get_dirname(from);
	return g_canonicalize_filename(node_attribute(relation, "Target") ?: "", folder);
}

/* Appends the members that path refers to, of the kinds that hold text of their own. */
static void
append_related(GString *out, GHashTable *members, const char *path)
{
	static const char *const kinds[][2] = { { "/header", "Header: " },
		{ "/footer", "Footer: " }, { "/chart", "Chart:\n" },
		{ "/diagramData", "Diagram:\n" }, { "/comments", "Comments:\n" },
		{ "/notesSlide", "Notes: " } };
	g_autoptr(xmlDoc) doc = relations_of(members, path);
	const xmlNode *root = xmlDocGetRootElement(doc);
	for (size_t i = 0; root && i < G_N_ELEMENTS(kinds); i++)
		for (const xmlNode *node = root->children; node; node = node->next) {
			if (!g_str_has_suffix(
			        node_attribute(node, "Type") ?: "", kinds[i][0]))
				continue;
			g_autofree char *target = target_of(node, path);
			append_member(out, kinds[i][1], members, target, NULL);
			g_hash_table_remove(members, target);
		}
}

/* A slide is named by its r:id, which is not its id. */
static const char *
relation_id(const xmlNode *slide)
{
	for (const xmlAttr *it = slide->properties; it; it = it->next)
		if (it->ns && g_str_equal(it->name, "id") && it->children)
			return (const char *)it->children->content;
	return NULL;
}

char *
pptx_to_text(GBytes *bytes, GError **err)
{
	static const char show[] = "/ppt/presentation.xml";
	g_autoptr(GHashTable) members = read_members(bytes);
	g_autoptr(xmlDoc) doc = parse_member(members, show);
	g_autoptr(xmlDoc) relations = relations_of(members, show);
	if (!doc || !relations) {
		fail(err, EX_DATAERR, "it is no presentation, or is damaged");
		return NULL;
	}
	g_autoptr(GHashTable) paths =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	for (const xmlNode *node = xmlDocGetRootElement(relations)->children; node;
	     node = node->next)
		if (node_attribute(node, "Id"))
			g_hash_table_insert(paths, (char *)node_attribute(node, "Id"),
			    target_of(node, show));

	GString *out = g_string_new(NULL);
	const xmlNode *list = node_child(xmlDocGetRootElement(doc), "sldIdLst");
	int number = 0;
	for (const xmlNode *node = list ? list->children : NULL; node;
	     node = node->next) {
		if (!node_is(node, "sldId"))
			continue;
		const char *path =
		    g_hash_table_lookup(paths, relation_id(node) ?: "") ?: "/";
		g_string_append_printf(
		    out, "%s## Slide %d\n", number ? "\n" : "", number + 1);
		number++;
		if (!append_member(out, "", members, path, NULL))
			g_string_append(out, "[This slide is damaged.]\n");
		append_related(out, members, path);
		/* Each member is read once, however often it is named. */
		g_hash_table_remove(members, path);
	}
	return g_strchomp(g_string_free(out, FALSE));
}

char *
docx_margins_to_text(GBytes *bytes)
{
	static const char body[] = "/word/document.xml";
	g_autoptr(GHashTable) members = read_members(bytes);
	GString *out = g_string_new(NULL);
	append_member(out, "Text boxes:\n", members, body, "txbxContent");
	append_related(out, members, body);
	return g_strchomp(g_string_free(out, FALSE));
}
