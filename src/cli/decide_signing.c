#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "approvals/approvers.h"
#include "approvals/form.h"
#include "approvals/signature.h"
#include "base/note.h"
#include "base/text.h"
#include "cli/decide.h"

static char *
sign(const Decision *decision, const char *text, GError **err)
{
	const char *namespace =
	    decision->to == FOLDER_APPROVED ? NAMESPACE_APPROVE : NAMESPACE_REJECT;
	const char *argv[] = { "ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f",
		decision->key, NULL };
	char *signature = decide_run_on(argv, text, ".sig", err);
	g_prefix_error(err, "cannot sign with ssh-keygen and %s: ", decision->key);
	return signature;
}

char *
decide_signature(const Decision *decision, const Config *config, const Request *request,
    const char **approver, GError **err)
{
	g_autofree char *signature = decision->key
	    ? sign(decision, request->text, err)
	    : file_read_text(AT_FDCWD, decision->signature, SIGNATURE_LIMIT, err);
	if (!signature)
		return NULL;
	g_autofree char *key = signature_key(g_strchug(signature));
	if (!key)
		fail(err, EX_DATAERR, "%s is not an SSH signature", decision->signature);
	else if (!(*approver = approvers_by_key(config, key)))
		fail(err, EX_NOPERM,
		    "no one under approvers: in " CONFIG_FILE " has the key %s", key);
	return *approver ? g_steal_pointer(&signature) : NULL;
}

bool
decide_sign_copy(const Decision *decision, const char *copy, GError **err)
{
	g_autofree char *text = decide_read_form(AT_FDCWD, copy, err);
	g_autoptr(Note) note = text ? note_parse(text, copy, err) : NULL;
	if (!note)
		return false;
	const char *id = field_str(note->front->root, "id");
	if (!id || !json_object_get(note->front->root, "nonce"))
		return fail(err, EX_DATAERR, "%s is not a copy of an open request", copy);
	if (decision->reply)
		return fail(err, EX_USAGE, "a signature on a copy cannot carry a reply");

	g_autofree char *issued = form_as_issued(text);
	g_autofree char *signature = sign(decision, issued, err);
	g_autofree char *dir = g_path_get_dirname(copy);
	g_autofree char *path = g_strconcat(copy, ".sig", NULL);
	if (!signature ||
	    !file_deliver(AT_FDCWD, dir, path, signature, strlen(signature), err))
		return false;
	g_autofree char *shown = text_line(id, REQUEST_ID_LENGTH);
	printf(
	    "Wrote %s. Send it to the desk's owner, who runs:\n  nightdesk %s --signature FILE %s\n",
	    path, decision->to == FOLDER_APPROVED ? "approve" : "reject", shown);
	return true;
}
