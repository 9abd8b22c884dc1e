#include "extract/article.h"

#include <string.h>

#include "base/text.h"

/* In bytes: the least text that is a paragraph, and that an article has. */
#define PARAGRAPH 25
#define ARTICLE 200

/* So much around an article is taken with it, for its headline and byline. */
#define MARGIN 600

/* How many elements around a paragraph get its vote, and how many may join the winner. */
#define VOTE_LEVELS 5
#define JOIN_LEVELS 64

#define INLINE                                                                                 \
	"a abbr b bdi bdo big br cite code del dfn em font i img ins kbd label mark nobr q s " \
	"samp small span strike strong sub sup time tt u var wbr"
#define PARAGRAPHS "p pre li dd dt blockquote figcaption h1 h2 h3 h4 h5 h6"

/* Words in a class or an id. */
#define BOILERPLATE_WORDS                                                                     \
	"ad ads advert advertisement banner breadcrumb breadcrumbs comment comments consent " \
	"cookie cookies disqus dropdown footer gdpr masthead menu modal nav navbar navbox "   \
	"navigation newsletter outbrain pager pagination popup promo recommended related "    \
	"share sharing sidebar signup social sponsor sponsored subscribe taboola toolbar trending"
#define CONTENT_WORDS "article articlebody body content entry main post prose story text"
#define BOILERPLATE_ROLES                                                                \
	"alertdialog banner complementary contentinfo dialog menu menubar navigation search"

/* What is within an element. Sizes are bytes of text. */
typedef struct Measure {
	const xmlNode *node;
	struct Measure *parent, *block; /* block is the nearest that is not inline */
	size_t size, link_size, links;
	size_t shown, prose; /* without boilerplate: all of it, and that in paragraphs */
	size_t own, commas, breaks; /* of its own paragraph, outside links */
	double votes;
	bool boilerplate, content; /* as it calls itself */
	bool holds_article;        /* then it is neither that nor a list of links */
	bool in_boilerplate, in_link, in_main;
} Measure;

struct PageMap {
	GPtrArray *measures;
	Measure *open;
	Measure *main;
};

bool
node_is_unseen(const xmlNode *node)
{
	return node_is(node, "script style template svg select iframe annotation") ||
	    node_attribute(node, "hidden");
}

/* Whether a class or id has one of the words: "site-footer", "siteFooter". */
static bool
has_word(const char *names, const char *words)
{
	for (const char *p = names ?: ""; *p;) {
		size_t length = g_ascii_isalpha(*p) ? 1 + strspn(p + 1, G_CSET_a_2_z) : 0;
		char word[16];
		if (length > 1 && length < sizeof word) {
			g_strlcpy(word, p, length + 1);
			if (text_is_among(word, words))
				return true;
		}
		p += MAX(length, 1);
	}
	return false;
}

static bool
is_called(const xmlNode *node, const char *words)
{
	return has_word(node_attribute(node, "class"), words) ||
	    has_word(node_attribute(node, "id"), words);
}

static bool
is_main(const xmlNode *node)
{
	return node_is(node, "main") ||
	    g_strcmp0(node_attribute(node, "role"), "main") == 0;
}

static bool
calls_itself_boilerplate(const xmlNode *node)
{
	const char *style = node_attribute(node, "style") ?: "";
	if (node_is(node, "nav aside footer dialog") || strstr(style, "display:none") ||
	    strstr(style, "display: none") ||
	    text_is_among(node_attribute(node, "role") ?: "", BOILERPLATE_ROLES))
		return true;
	/* Only a container is judged by its class: a heading's id is its own words. */
	return node_is(node, "div ul ol form header table")
	    ? is_called(node, BOILERPLATE_WORDS) && !is_main(node)
	    : node_is(node, "section") &&
	        has_word(node_attribute(node, "class"), BOILERPLATE_WORDS);
}

static void
measure_text(Measure *in, const char *text)
{
	size_t size = 0, commas = 0;
	for (const char *p = text; *p; p++) {
		size += !g_ascii_isspace(*p) || (p > text && !g_ascii_isspace(p[-1]));
		commas += *p == ',' || (*p == '\xef' && g_str_has_prefix(p, "，"));
	}
	in->size += size;
	in->shown += size;
	in->link_size += in->in_link ? size : 0;
	in->block->own += in->in_link ? 0 : size;
	in->block->commas += commas;
}

static Measure *
measure_new(PageMap *map, const xmlNode *node)
{
	Measure *measure = g_new0(Measure, 1);
	measure->node = node;
	measure->block = measure;
	g_ptr_array_add(map->measures, measure);
	return measure;
}

static bool
enter(const xmlNode *node, void *data)
{
	PageMap *map = data;
	Measure *parent = map->open;
	if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
		measure_text(parent, (const char *)node->content);
	if (node->type != XML_ELEMENT_NODE || node_is_unseen(node) ||
	    node_is(node, "title"))
		return false;

	Measure *measure = map->open = ((xmlNode *)node)->_private =
	    measure_new(map, node);
	measure->parent = parent;
	if (node_is(node, INLINE)) {
		measure->block = parent->block;
		measure->links = node_is(node, "a") && node_attribute(node, "href");
		measure->block->breaks += node_is(node, "br");
	} else {
		measure->boilerplate = calls_itself_boilerplate(node);
		measure->content =
		    node_is(node, "article") || is_called(node, CONTENT_WORDS);
	}
	/* A wrapper may be called "has-sidebar"; a main element within it starts afresh.
	 */
	measure->in_boilerplate =
	    (parent->in_boilerplate || measure->boilerplate) && !is_main(node);
	measure->in_link = parent->in_link || measure->links;
	measure->in_main = parent->in_main || is_main(node);
	return true;
}

static void
vote(const Measure *paragraph, Measure *nearest)
{
	double points = 1.0 + (double)MIN(paragraph->commas, paragraph->own / 20) +
	    (double)MIN(paragraph->own / 100, 3 + 3 * paragraph->breaks);
	points *= paragraph->in_boilerplate ? 0.2 : 1;
	for (int level = 0; nearest && level < VOTE_LEVELS;
	     level++, nearest = nearest->parent)
		nearest->votes += points / (level < 2 ? level + 1 : level * 3);
}

static void
leave(const xmlNode *node, void *data)
{
	PageMap *map = data;
	Measure *measure = map->open, *parent = map->open = measure->parent;
	if (measure->own >= PARAGRAPH) {
		measure->prose += measure->own;
		vote(measure, node_is(node, PARAGRAPHS) ? parent : measure);
	}
	if (is_main(node) && measure->size > (map->main ? map->main->size : 0))
		map->main = measure;
	parent->size += measure->size;
	parent->link_size += measure->link_size;
	parent->links += measure->links;
	parent->shown += measure->boilerplate ? 0 : measure->shown;
	parent->prose += measure->boilerplate ? 0 : measure->prose;
}

PageMap *
page_map_new(const xmlNode *top)
{
	PageMap *map = g_new0(PageMap, 1);
	map->measures = g_ptr_array_new_with_free_func(g_free);
	map->open = measure_new(map, top);
	node_walk(top, enter, leave, map);
	return map;
}

void
page_map_free(PageMap *map)
{
	for (guint i = 1; i < map->measures->len; i++)
		((xmlNode *)((const Measure *)map->measures->pdata[i])->node)->_private =
		    NULL;
	g_ptr_array_unref(map->measures);
	g_free(map);
}

static double
score_of(const Measure *measure)
{
	if (!measure->size)
		return 0;
	return measure->votes * (measure->content ? 1.25 : 1) *
	    (1 - (double)measure->link_size / (double)measure->size);
}

/* An article may be split among sections: take in what is around it, if that is prose
 * too. */
static const Measure *
widen(const Measure *winner)
{
	const Measure *earned = winner, *widest = winner;
	const Measure *outer = winner->parent;
	for (int level = 0; outer && outer->parent && level < JOIN_LEVELS;
	     level++, outer = outer->parent) {
		if (outer->shown < earned->shown)
			break;
		double added = (double)(outer->shown - earned->shown);
		double prose = (double)outer->prose - (double)earned->prose;
		if (prose >= 0.7 * added && prose >= 0.25 * (double)earned->prose)
			earned = widest = outer;
		else if (added <= MARGIN &&
		    outer->links - earned->links <= MARGIN / PARAGRAPH)
			widest = outer;
		if (is_main(outer->node) ||
		    (node_is(outer->node, "article") && widest == outer &&
		        outer->prose > (size_t)10 * ARTICLE))
			break;
	}
	return widest;
}

const xmlNode *
page_map_article(PageMap *map)
{
	Measure *winner = NULL;
	for (guint i = 1; i < map->measures->len; i++) {
		Measure *measure = map->measures->pdata[i];
		if ((!map->main || measure->in_main) && measure->prose >= ARTICLE &&
		    (!winner || score_of(measure) > score_of(winner)))
			winner = measure;
	}
	winner = winner ?: map->main;
	for (Measure *outer = winner; outer; outer = outer->parent)
		outer->holds_article = true;
	return !winner              ? NULL
	    : is_main(winner->node) ? winner->node
	                            : widen(winner)->node;
}

size_t
node_text_size(const xmlNode *node)
{
	const Measure *measure = node->_private;
	return measure ? measure->size : 0;
}

bool
node_is_boilerplate(const xmlNode *node)
{
	const Measure *measure = node->_private;
	return measure && !measure->holds_article && measure->boilerplate;
}

bool
node_is_link_list(const xmlNode *node)
{
	const Measure *measure = node->_private;
	return measure && !measure->holds_article && measure->links >= 8 &&
	    measure->size - measure->link_size < measure->size / 4 &&
	    measure->prose < PARAGRAPH && node_is(node, "div ul ol p header section");
}
