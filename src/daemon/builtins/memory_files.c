/*
 * memory_files.c - the memory tool's commands on files that are no notes: in work/ and
 * projects.
 *
 * An edit is worked out here, and then written by a call of the shell. So it passes
 * the same sandbox, locks and labels as any command, and happens at most once.
 */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "daemon/builtins/memory.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/exec.h"
#include "daemon/tools/shell_exec.h"
#include "memory/edit.h"

#define MAX_EDITED (4 * MIB)

/* A crash or a full disk leaves the old file or the new, never a part of one. */
static const char replace_file[] =
    "mkdir -p \"${file%/*}\"\n"
    "draft=${file%/*}/.nightdesk-edit\n"
    "trap 'rm -f \"$draft\"' EXIT\n"
    "rm -f \"$draft\"\n"
    "if [ -e \"$file\" ]; then\n"
    "	: >>\"$file\"\n" /* a rename would not mind that it is read-only */
    "	cp -a --attributes-only \"$file\" \"$draft\"\n"
    "fi\n"
    "cat >\"$draft\"\n"
    "[ \"$(wc -c <\"$draft\")\" = $size ]\n"
    "sync \"$draft\"\n"
    "mv -fT \"$draft\" \"$file\"\n";

static const char *
first_path(const Call *call)
{
	return field_str(call->args, "path") ?: field_str(call->args, "old_path");
}

/* Any other relative path is a note's. */
static bool
may_be_file(const char *given)
{
	return (*given == '/' && !path_within(given, "/memories")) ||
	    path_within(given, "~") || path_within(given, "work") ||
	    path_within(given, ".");
}

bool
memory_names_file(const Call *call)
{
	const char *given = first_path(call);
	if (!given || !may_be_file(given))
		return false;
	g_autoptr(GError) err = NULL;
	g_autoptr(WorkFile) file = folders_locate(call, given, &err);
	return file || error_status(err) != EX_USAGE;
}

static WorkFile *
locate_writable(const Call *call, const char *given, GError **err)
{
	g_autoptr(WorkFile) file =
	    given && may_be_file(given) ? folders_locate(call, given, NULL) : NULL;
	if (file && file->writable)
		return g_steal_pointer(&file);
	g_autoptr(WorkFile) folder = folders_locate(call, ".", err);
	if (folder)
		fail(err, EX_NOPERM,
		    "Nothing was changed: %s can only be viewed. Write files in your folder, %s, or in a project.",
		    given ?: "that path", folder->path);
	return NULL;
}

/* One edit, as a command for the shell. */
typedef struct {
	Call *call, *inner;
	GString *script;
	char *text; /* the script's input, or NULL */
	bool shared;
	char *result; /* for the model, if it succeeds */
	json_t *seen;
} WorkEdit;

static void
work_edit_free(void *data)
{
	WorkEdit *edit = data;
	g_clear_pointer(&edit->inner, call_abandon);
	g_string_free(edit->script, TRUE);
	g_free(edit->text);
	g_free(edit->result);
	json_decref(edit->seen);
	g_free(edit);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkEdit, work_edit_free)

static void
set_variable(WorkEdit *edit, const char *name, const WorkFile *file)
{
	g_autofree char *quoted = g_shell_quote(file->path);
	g_string_append_printf(edit->script, "%s=%s\n", name, quoted);
	edit->shared |= !file->own;
}

/* The owner's file is not to be replaced by a model that has not read it. */
static bool
check_seen(const Call *call, const WorkFile *file, GBytes *old, GError **err)
{
	g_autofree char *digest = memory_digest(old);
	return file->own || !old || !call->context ||
	    g_strcmp0(thread_seen(call->context, file->path), digest) == 0 ||
	    fail(err, EX_DATAERR,
	        "Nothing was changed: you have not seen %s as it is now. View it first.",
	        file->path);
}

static bool
plan_write(WorkEdit *edit, const WorkFile *file, GError **err)
{
	const Call *call = edit->call;
	bool creates = field_is(call->args, "command", "create");
	g_autoptr(GError) cause = NULL;
	g_autoptr(GBytes) old = work_file_read(file, MAX_EDITED, &cause);
	if (!old && !(creates && error_is_missing(cause)))
		return memory_fail_to_read(err, cause, file->path);
	const char *raw = old ? g_bytes_get_data(old, NULL) : NULL;
	if (old && !g_utf8_validate_len(raw, g_bytes_get_size(old), NULL))
		return fail(err, EX_DATAERR,
		    "%s is not UTF-8 text; change it with shell.", file->path);
	if ((creates && !check_seen(call, file, old, err)) ||
	    !(edit->text = edit_apply(call->args, raw, err)))
		return false;

	if (old) {
		g_autofree char *sum =
		    g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, old);
		g_string_append_printf(edit->script,
		    "[ \"$(sha256sum <\"$file\")\" = '%s  -' ] || { echo 'It has just changed.'; exit 1; }\n",
		    sum);
	}
	g_string_append_printf(
	    edit->script, "size=%zu\n%s", strlen(edit->text), replace_file);
	edit->result =
	    g_strdup_printf("%s %s.", creates ? "Wrote" : "Edited", file->path);
	g_autofree char *digest = text_digest(edit->text, strlen(edit->text));
	if (creates && !file->own)
		edit->seen = json_pack("{ss}", file->path, digest);
	return true;
}

static bool
plan_edit(WorkEdit *edit, GError **err)
{
	const Call *call = edit->call;
	g_autoptr(WorkFile) file = locate_writable(call, first_path(call), err);
	if (!file)
		return false;
	set_variable(edit, "file", file);
	if (field_is(call->args, "command", "delete")) {
		g_string_append(edit->script, "rm -r \"$file\"\n");
		edit->result = g_strdup_printf("Deleted %s.", file->path);
		return true;
	}
	if (!field_is(call->args, "command", "rename"))
		return plan_write(edit, file, err);

	g_autoptr(WorkFile) new =
	    locate_writable(call, field_str(call->args, "new_path"), err);
	if (!new)
		return false;
	set_variable(edit, "new", new);
	g_string_append(edit->script,
	    "[ ! -e \"$new\" ] || { echo \"$new exists.\"; exit 1; }\n"
	    "mkdir -p \"${new%/*}\"\nmv -T \"$file\" \"$new\"\n");
	edit->result = g_strdup_printf("Moved %s to %s.", file->path, new->path);
	return true;
}

/* The script prints nothing, so any output is a remark of the daemon's. */
static void
on_written(G_GNUC_UNUSED const Call *inner, const Outcome *outcome, void *data)
{
	g_autoptr(WorkEdit) edit = data;
	edit->inner = NULL;
	Outcome whole = *outcome;
	const char *remark = strstr(outcome->text, "\n[");
	g_autofree char *text = g_strconcat(edit->result, remark, NULL);
	g_autoptr(json_t) seen = json_copy(outcome->seen) ?: json_object();
	if (!outcome->error)
		whole.text = text;
	if (!outcome->error && !remark)
		json_object_update(seen, edit->seen);
	whole.seen = json_object_size(seen) ? seen : NULL;
	call_finish(edit->call, &whole);
}

bool
memory_edit_file(Call *call, GError **err)
{
	g_autoptr(WorkEdit) edit = g_new(WorkEdit, 1);
	*edit = (WorkEdit){ .call = call, .script = g_string_new("set -e\n") };
	/* After a crash nothing runs again; the shell's call only reports its doubt. */
	if (!exec_has_intent(call) && !plan_edit(edit, err))
		return false;

	g_autoptr(json_t) args = json_pack("{ss sb ss*}", "command", edit->script->str,
	    "shared", edit->shared, SHELL_INPUT, edit->text);
	Call fields = *call;
	fields.tool = SHELL_TOOL;
	fields.args = args;
	fields.done = on_written;
	fields.data = edit;
	Call *inner = edit->inner = call_new(&fields, 0);
	/* An approved edit has no use for the lock under which it was checked. */
	g_clear_pointer(&call->lock, path_lock_free);
	call->abandon = work_edit_free;
	call->work = g_steal_pointer(&edit);
	calls_execute(inner);
	return true;
}
