#include "approvals/approvers.h"

#include "approvals/signature.h"
#include "base/error.h"

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": ["object", "null"],
	"additionalProperties": {
		"type": "object",
		"additionalProperties": false,
		"properties": {
			"key": {"type": "array", "items": {"type": "string"}},
			"telegram": {"type": "string", "minLength": 1},
			"matrix": {"type": "string", "pattern": "^@[^:]+:.+"},
			"page": {"type": "boolean"},
			"owner": {"type": "boolean"}
		}
	}
});
/* clang-format on */

/* The types of two-way channel, each of which is a key in that schema. */
static const char *const chats[] = { "telegram", "matrix" };

static bool
check_keys(const Config *config, const char *name, const json_t *keys, GError **err)
{
	for (size_t i = 0; i < json_array_size(keys); i++) {
		g_autofree char *key =
		    signature_read_key(json_string_value(json_array_get(keys, i)));
		if (!key)
			return fail(err, EX_CONFIG,
			    "approvers.%s.key: not an SSH public key; paste the line of a .pub file",
			    name);
		const char *holder = approvers_by_key(config, key);
		if (!g_str_equal(holder, name))
			return fail(err, EX_CONFIG, "approvers.%s.key: is also %s's",
			    name, holder);
	}
	return true;
}

static bool
check_approver(const Config *config, const char *name, const json_t *fields, GError **err)
{
	const json_t *keys = json_object_get(fields, "key");
	if (!g_regex_match_simple("\\A\\w[\\w.@+-]{0,63}\\z", name, 0, 0))
		return fail(err, EX_CONFIG,
		    "approvers.%s: a name is up to 64 letters, digits and . @ + - _",
		    name);
	bool in_chat = false;
	for (size_t i = 0; i < G_N_ELEMENTS(chats); i++) {
		const char *holder =
		    approvers_by_user(config, chats[i], field_str(fields, chats[i]));
		if (holder && !g_str_equal(holder, name))
			return fail(err, EX_CONFIG, "approvers.%s.%s: is also %s's", name,
			    chats[i], holder);
		in_chat |= holder != NULL;
	}
	if (!json_array_size(keys) && !in_chat && !field_bool(fields, "page"))
		return fail(err, EX_CONFIG,
		    "approvers.%s: needs a key or a telegram or matrix id, or page: true",
		    name);
	return check_keys(config, name, keys, err);
}

bool
approvers_check(Config *config, GError **err)
{
	if (!yaml_check(config->yaml, "approvers", schema, err))
		return false;
	const char *name;
	json_t *fields;
	json_object_foreach(config_get(config, "approvers"), name, fields)
		if (!check_approver(config, name, fields, err))
			return yaml_blame(config->yaml, err);
	return true;
}

const char *
approvers_person(const Config *config, const char *name)
{
	const json_t *fields = json_object_get(config_get(config, "approvers"), name);
	if (!fields)
		return NULL;
	return field_bool(fields, "owner") ? OWNER : name;
}

bool
approvers_have_second(const Config *config)
{
	const char *name;
	G_GNUC_UNUSED json_t *fields;
	json_object_foreach(config_get(config, "approvers"), name, fields)
		if (g_strcmp0(approvers_person(config, name), OWNER) != 0)
			return true;
	return false;
}

const char *
approvers_by_user(const Config *config, const char *channel, const char *user)
{
	const char *name;
	json_t *fields;
	json_object_foreach(config_get(config, "approvers"), name, fields)
		if (user && field_is(fields, channel, user))
			return name;
	return NULL;
}

const char *
approvers_by_key(const Config *config, const char *key)
{
	const char *name;
	json_t *fields;
	json_object_foreach(config_get(config, "approvers"), name, fields) {
		const json_t *keys = json_object_get(fields, "key");
		for (size_t i = 0; i < json_array_size(keys); i++) {
			g_autofree char *own = signature_read_key(
			    json_string_value(json_array_get(keys, i)));
			if (own && g_str_equal(own, key))
				return name;
		}
	}
	return NULL;
}
