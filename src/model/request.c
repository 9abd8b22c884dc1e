/*
 * request.c - a prompt and turns, as the body of a request.
 */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "model/api.h"
#include "model/parameters.h"
#include "model/provider.h"

/* In base64 these stay within Anthropic's 10 MB an image and 32 MB a request. */
#define IMAGE_LIMIT (7 * MIB)
#define DOCUMENT_LIMIT (20 * MIB)

struct Prompt {
	char *system;       /* or NULL */
	json_t *tools;      /* or NULL */
	json_t *renamed;    /* by tool, as parameters_for_wire() gives them */
	GHashTable *frames; /* by API and quirk, as text without the outer brackets */
	json_t *left_out;   /* the names for which prompt_without() last made lesser */
	Prompt *lesser;
};

Prompt *
prompt_new(const char *system, json_t *tools)
{
	Prompt *prompt = g_rc_box_new(Prompt);
	*prompt = (Prompt){
		.system = text_is_blank(system) ? NULL : g_utf8_make_valid(system, -1),
		.tools = json_array_size(tools) ? json_incref(tools) : NULL,
		.renamed = json_object(),
		.frames = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
	};
	return prompt;
}

Prompt *
prompt_ref(Prompt *prompt)
{
	return g_rc_box_acquire(prompt);
}

static void
prompt_clear(void *data)
{
	Prompt *prompt = data;
	g_free(prompt->system);
	json_decref(prompt->tools);
	json_decref(prompt->renamed);
	json_decref(prompt->left_out);
	g_clear_pointer(&prompt->lesser, prompt_unref);
	g_hash_table_unref(prompt->frames);
}

void
prompt_unref(Prompt *prompt)
{
	g_rc_box_release_full(prompt, prompt_clear);
}

const json_t *
prompt_tools(const Prompt *prompt)
{
	return prompt->tools;
}

Prompt *
prompt_without(Prompt *prompt, const json_t *names)
{
	if (!json_object_size(names))
		return prompt_ref(prompt);
	if (json_equal(names, prompt->left_out))
		return prompt_ref(prompt->lesser);

	g_autoptr(json_t) tools = json_array();
	size_t i;
	json_t *tool;
	json_array_foreach(prompt->tools, i, tool)
		if (!json_object_get(names, field_str(tool, "name")))
			json_array_append(tools, tool);
	json_decref(prompt->left_out);
	g_clear_pointer(&prompt->lesser, prompt_unref);
	prompt->left_out = json_deep_copy(names);
	prompt->lesser = prompt_new(prompt->system, tools);
	return prompt_ref(prompt->lesser);
}

void
prompt_restore_names(const Prompt *prompt, json_t *reply)
{
	size_t i;
	json_t *call;
	json_array_foreach(json_object_get(reply, "calls"), i, call) {
		const json_t *renamed =
		    json_object_get(prompt->renamed, field_str(call, "name"));
		if (renamed)
			json_object_set_new(call, "args",
			    parameters_restore_names(
			        json_object_get(call, "args"), renamed));
	}
}

static const char *
prompt_frame(Prompt *prompt, const Model *model)
{
	const ModelApi *api = model->api;
	const char *key =
	    model->quirks & QUIRK_CACHE_MARKS && api == &chat_api ? "marked" : api->name;
	char *open = g_hash_table_lookup(prompt->frames, key);
	if (open)
		return open;

	g_autoptr(json_t) tools = prompt->tools ? json_array() : NULL;
	size_t i;
	json_t *tool;
	json_array_foreach(prompt->tools, i, tool) {
		g_autoptr(json_t) renamed = json_object();
		g_autoptr(json_t) parameters =
		    parameters_for_wire(json_object_get(tool, "parameters"), renamed);
		if (json_object_size(renamed))
			json_object_set(
			    prompt->renamed, field_str(tool, "name"), renamed);
		json_array_append_new(tools,
		    api->tool(field_str(tool, "name"), field_str(tool, "description"),
		        parameters));
	}
	g_autoptr(json_t) frame = api->frame(model, prompt->system, tools);
	g_autofree char *text = json_to_text(frame);
	open = g_strndup(text + strlen("{"), strlen(text) - strlen("{]}"));
	g_hash_table_insert(prompt->frames, (void *)key, open);
	return open;
}

json_t *
content_parts(const Content *content, const char *text_type)
{
	if (!content->media)
		return json_incref(content->text);
	json_t *parts = json_pack("[{ss sO}]", "type", text_type, "text", content->text);
	json_array_extend(parts, content->media);
	return parts;
}

json_t *
cache_mark(void)
{
	return json_pack("{ss}", "type", "ephemeral");
}

json_t *
cached_system(const char *system)
{
	return json_pack("[{ss ss so}]", "type", "text", "text", system, "cache_control",
	    cache_mark());
}

json_t *
data_url(const char *type, const char *base64)
{
	return json_sprintf("data:%s;base64,%s", type, base64);
}

json_t *
json_as_string(const json_t *value)
{
	g_autofree char *text = json_to_text(value);
	return json_string(text);
}

static json_t *
read_media(
    const ModelApi *api, int root, const char *type, const char *path, GError **err)
{
	static const char *const types[] = { "image/jpeg", "image/png", "image/gif",
		"image/webp", "application/pdf", NULL };
	if (!type || !path || !g_strv_contains(types, type)) {
		fail(err, EX_DATAERR, "only JPEG, PNG, GIF, WebP and PDF can be shown");
		return NULL;
	}
	size_t limit = g_str_has_prefix(type, "image/") ? IMAGE_LIMIT : DOCUMENT_LIMIT;
	g_autoptr(GBytes) bytes = file_read_beneath(root, path, limit, err);
	if (!bytes)
		return NULL;
	if (!g_bytes_get_size(bytes)) {
		fail(err, EX_DATAERR, "%s is empty", path);
		return NULL;
	}
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *base64 =
	    g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return api->media(type, name, base64);
}

static void
content_attach(Content *content, const ModelApi *api, int root, const json_t *media)
{
	g_autoptr(GError) err = NULL;
	json_t *part = read_media(
	    api, root, field_str(media, "type"), field_str(media, "path"), &err);
	if (part) {
		content->media = content->media ? content->media : json_array();
		json_array_append_new(content->media, part);
		return;
	}
	g_autoptr(json_t) before = content->text;
	content->text = json_sprintf("%s\n[An attachment is left out: %s]",
	    json_string_value(before), err->message);
}

static void
add_content(RequestItems *draft, const json_t *turn, int root,
    void (*add)(RequestItems *, const Content *))
{
	json_t *text = json_object_get(turn, "text");
	const char *id = field_str(turn, "id");
	Content content = {
		.text = text_is_blank(json_string_value(text)) ? json_string("(no text)")
		                                               : json_incref(text),
		.call = id ? field_str(draft->wire_ids, id) ?: id : NULL,
		.error = field_bool(turn, "error"),
	};
	const json_t *media = json_object_get(turn, "media");
	for (size_t i = 0; i < json_array_size(media); i++)
		content_attach(
		    &content, draft->model->api, root, json_array_get(media, i));
	add(draft, &content);
	json_decref(content.text);
	json_decref(content.media);
}

/* The id that a call which is not replayed must have for this model, or NULL for its own.
 */
static char *
made_up_id(const RequestItems *draft, const json_t *call)
{
	const char *id = field_str(call, "id");
	if (draft->model->quirks & QUIRK_NUMBERED_IDS && draft->model->api == &chat_api)
		return g_strdup_printf(
		    "functions.%s:%zu", field_str(call, "name"), draft->calls);
	if (!(draft->model->quirks & QUIRK_SHORT_IDS) || strlen(id) == SHORT_ID)
		return NULL;
	char *digest = text_digest(id, strlen(id));
	digest[SHORT_ID] = '\0';
	return digest;
}

/* The turn, with the ids that its calls have on the wire. Their results get them too. */
static json_t *
with_wire_ids(RequestItems *draft, const json_t *turn, bool replayed)
{
	json_t *copy = NULL, *call;
	size_t i;
	json_array_foreach(json_object_get(turn, "calls"), i, call) {
		g_autofree char *id = replayed ? g_strdup(field_str(call, "wire_id"))
		                               : made_up_id(draft, call);
		draft->calls++;
		field_set_str(draft->wire_ids, field_str(call, "id"), id);
		if (!id || replayed)
			continue;
		copy = copy ?: json_deep_copy(turn);
		field_set_str(
		    json_array_get(json_object_get(copy, "calls"), i), "id", id);
	}
	return copy ?: json_incref((json_t *)turn);
}

static void
add_reply(RequestItems *draft, const json_t *turn)
{
	/* No API takes an empty reply back, nor reasoning that led to nothing. */
	if (text_is_blank(field_str(turn, "text")) &&
	    !json_array_size(json_object_get(turn, "calls")))
		return;
	const Model *model = draft->model;
	bool own = field_is(turn, "api", model->api->name) &&
	    field_is(turn, "model", model->name);
	json_t *raw = own ? json_object_get(turn, "raw") : NULL;
	g_autoptr(json_t) reply = with_wire_ids(draft, turn, raw != NULL);
	model->api->reply(draft, reply, raw);
}

static void
end_results(RequestItems *draft)
{
	if (!json_array_size(draft->held))
		return;
	draft->model->api->end_results(draft);
	json_decref(draft->held);
	draft->held = json_array();
}

static json_t *
make_items(const Model *model, const json_t *turns, int root)
{
	RequestItems draft = { model, json_array(), json_array(), json_object(), 0 };
	for (size_t i = 0; i < json_array_size(turns); i++) {
		const json_t *turn = json_array_get(turns, i);
		if (field_is(turn, "type", "result")) {
			add_content(&draft, turn, root, model->api->result);
		} else if (field_is(turn, "type", "input")) {
			end_results(&draft);
			add_content(&draft, turn, root, model->api->input);
		} else if (field_is(turn, "type", "reply")) {
			end_results(&draft);
			add_reply(&draft, turn);
		}
	}
	end_results(&draft);
	json_decref(draft.held);
	json_decref(draft.wire_ids);
	return draft.items;
}

GBytes *
model_request(const Model *model, Prompt *prompt, const json_t *turns, int root)
{
	const char *frame = prompt_frame(prompt, model);
	g_autoptr(json_t) settings = model->api->settings(model, prompt->tools);
	g_autoptr(json_t) items = make_items(model, turns, root);

	GString *body = g_string_sized_new(strlen(frame) + KIB);
	json_append_text(body, settings);
	body->str[body->len - 1] = ',';
	g_string_append(body, frame);
	for (size_t i = 0; i < json_array_size(items); i++) {
		if (body->str[body->len - 1] != '[')
			g_string_append_c(body, ',');
		json_append_text(body, json_array_get(items, i));
	}
	return g_string_free_to_bytes(g_string_append(body, "]}"));
}
