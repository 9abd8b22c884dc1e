#include "daemon/main/config_reload.h"

#include "daemon/history/history.h"
#include "daemon/main/parts.h"
#include "daemon/outbox/send.h"
#include "daemon/run/models.h"
#include "daemon/run/scheduler.h"

typedef struct ConfigReload {
	bool stale; /* the file may differ from what is in force */
} ConfigReload;

static Config *
validate(Config *parsed, GError **err)
{
	g_autoptr(Config) config = parsed;
	if (config && parts_check(config, err))
		return g_steal_pointer(&config);
	if (err)
		(*err)->code = EX_CONFIG;
	return NULL;
}

static Config *
last_good(const Table *table)
{
	g_autoptr(json_t) text = table_get(table, "config");
	return text ? validate(config_parse(json_string_value(text), NULL), NULL) : NULL;
}

Config *
config_read_effective(int root, const Table *table, GError **err)
{
	g_autoptr(GError) problem = NULL;
	Config *config = validate(config_load(root, &problem), &problem);
	if (!config && !(config = last_good(table)))
		g_propagate_error(err, g_steal_pointer(&problem));
	return config;
}

static void
configure_parts(Desk *desk)
{
	for (const Part *const *part = parts; *part; part++)
		if ((*part)->configure)
			(*part)->configure(desk);

	g_autoptr(json_t) before = table_get(desk->table, "config");
	if (g_strcmp0(json_string_value(before), desk->config->text) == 0)
		return;
	store_put(desk->store, "config", json_string(desk->config->text));
	/* Release the held threads: the edit may have raised their limit. */
	scheduler_release(desk, NO_HOLD);
}

void
config_enforce(Desk *desk)
{
	Config *config = history_is_frozen(desk) ? last_good(desk->table) : NULL;
	if (config) {
		config_free(desk->config);
		desk->config = config;
		desk->config_reload->stale = true;
	}
	configure_parts(desk);
	if (!desk->config_reload->stale)
		messages_all_clear(desk, "config");
}

static void
reload(Desk *desk)
{
	if (!desk->config_reload->stale || history_is_frozen(desk))
		return;
	desk->config_reload->stale = false;

	g_autoptr(GError) err = NULL;
	g_autoptr(Config) config = validate(config_load(desk->root, &err), &err);
	if (!config) {
		messages_notice(desk, NULL, "config",
		    "%s\nThe last good config stays in force.", err->message);
		return;
	}
	messages_all_clear(desk, "config");
	if (g_str_equal(config->text, desk->config->text))
		return;
	Config *old = desk->config;
	desk->config = g_steal_pointer(&config);
	configure_parts(desk);
	config_free(old);
}

static void
on_config_change(const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	if (path &&
	    !(g_str_equal(path, CONFIG_FILE) && mask & (IN_CLOSE_WRITE | IN_MOVED_TO)))
		return;
	desk->config_reload->stale = true;
	reload(desk);
}

static void
on_secret_change(G_GNUC_UNUSED const char *path, guint32 mask, void *data)
{
	Desk *desk = data;
	if (mask & IN_CREATE)
		return;
	secrets_reload(desk->secrets);
	models_review(desk);
}

static bool
start(Desk *desk, GError **err)
{
	watch_add(desk->watch, ".", false, on_config_change, desk);
	watch_add(desk->watch, "secrets", false, on_secret_change, desk);

	g_autoptr(GError) problem = NULL;
	desk->config = validate(config_load(desk->root, &problem), &problem);
	if (!desk->config && !(desk->config = last_good(desk->table))) {
		g_propagate_error(err, g_steal_pointer(&problem));
		return false;
	}
	desk->config_reload = g_new(ConfigReload, 1);
	desk->config_reload->stale = problem != NULL;
	desk->secrets = secrets_load(desk->root);
	return true;
}

static void
stop(Desk *desk)
{
	secrets_free(desk->secrets);
	config_free(desk->config);
	g_free(desk->config_reload);
}

const Part config_part = { .start = start, .resume = reload, .stop = stop };
