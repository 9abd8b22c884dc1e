/*
 * verify_signature.c - count a signed vote once ssh-keygen has verified it.
 *
 * Until then the vote is a row, a ballot, so that it outlives a crash.
 * Ballots are verified one at a time, each against its payloads in turn.
 */
#include "approvals/approvers.h"
#include "approvals/signature.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/outbox/send.h"

#define SIGNATURE_FILE CACHE_DIR "/ballot.sig"
#define SIGNER_FILE CACHE_DIR "/ballot.signer"
#define TIMEOUT (30 * G_TIME_SPAN_SECOND)

bool
signed_votes_add(Desk *desk, const Request *request, const Vote *vote,
    const char *namespace, const char *signature, json_t *payloads)
{
	g_autofree char *key = signature_key(signature);
	const char *approver = key ? approvers_by_key(desk->config, key) : NULL;
	if (!approver)
		return false;
	g_autofree char *uid = id_new(desk_now(desk));
	g_autofree char *row = g_strdup_printf("request-ballot/%s/%s", request->id, uid);
	g_autoptr(json_t) proof = json_pack(
	    "{ss ss ss}", "namespace", namespace, "key", key, "signature", signature);
	Vote claimed = *vote;
	claimed.approver = approver;
	claimed.proof = proof;
	json_t *ballot = vote_to_json(&claimed);
	field_set_str(ballot, "request", request->id);
	json_object_set(ballot, "payloads", payloads);
	store_put(desk->store, row, ballot);
	signed_votes_next(desk);
	return true;
}

bool
signed_votes_pending(Desk *desk, const char *id)
{
	g_autofree char *prefix = g_strconcat("request-ballot/", id, "/", NULL);
	return table_count(desk->table, prefix) > 0;
}

static GBytes *
payload_bytes(const json_t *base64)
{
	gsize size = 0;
	guchar *bytes = g_base64_decode(json_string_value(base64), &size);
	return g_bytes_new_take(bytes, size);
}

/* A file of allowed signers, with the one who signed a vote or a ballot. */
static GBytes *
signer_bytes(const Vote *vote)
{
	return bytes_take_text(
	    g_strdup_printf("%s %s\n", vote->approver, field_str(vote->proof, "key")));
}

static GBytes *
signature_bytes(const Vote *vote)
{
	return bytes_take_text(g_strdup(field_str(vote->proof, "signature")));
}

/* Whether a payload is the whole of a private request, which must not be committed. */
static bool
is_private_text(const Request *request, const json_t *payload)
{
	if (!request->whole)
		return false;
	g_autoptr(GBytes) bytes = payload_bytes(payload);
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_autofree char *issued = form_as_issued(text);
	return g_str_equal(issued, request->whole);
}

static void
count_ballot(Desk *desk, const json_t *ballot, const SpawnResult *result)
{
	g_autoptr(Request) request =
	    request_load(desk->table, field_str(ballot, "request"));
	if (!request)
		return;
	Vote vote = vote_from_json(ballot);
	json_t *proof = vote.proof;
	if (!result->error) {
		json_t *payload = json_array_get(json_object_get(ballot, "payloads"), 0);
		if (!is_private_text(request, payload))
			json_object_set(proof, "payload", payload);
	} else {
		g_autofree char *why = spawn_explain(result, NULL);
		messages_notice(desk, request->thread, NULL,
		    "a signature in the name of %s does not fit request %s as it was issued: ssh-keygen %s",
		    vote.approver, request->id, why);
		vote.approver = NULL;
		vote.proof = NULL;
	}

	/* A commit with a bad signature still counts, as the owner's unsigned vote. */
	if (vote.proof || field_is(proof, "namespace", NAMESPACE_GIT))
		votes_post(desk, request, &vote);
}

static void
on_verified(const SpawnResult *result, void *data)
{
	Desk *desk = data;
	Requests *requests = desk->requests;
	g_autofree char *key = g_steal_pointer(&requests->ballot);
	g_autoptr(json_t) ballot = table_get(desk->table, key);
	json_t *payloads = json_object_get(ballot, "payloads");
	requests->verifier = NULL;
	if (result->error && json_array_size(payloads) > 1) {
		json_array_remove(payloads, 0);
		store_put(desk->store, key, json_incref(ballot));
	} else {
		store_delete(desk->store, key);
		count_ballot(desk, ballot, result);
	}
	signed_votes_next(desk);
}

static void
verify(void *data)
{
	Desk *desk = data;
	g_autoptr(json_t) ballot = table_get(desk->table, desk->requests->ballot);
	g_autoptr(GBytes) payload =
	    payload_bytes(json_array_get(json_object_get(ballot, "payloads"), 0));
	Vote vote = vote_from_json(ballot);
	const char *signer = SIGNER_FILE, *signature = SIGNATURE_FILE;
	const char *argv[] = { "ssh-keygen", "-Y", "verify", "-f", signer, "-s",
		signature, "-I", vote.approver, "-n", field_str(vote.proof, "namespace"),
		NULL };
	desk->requests->verifier = spawn_start(&(SpawnRequest){ .argv = argv,
	    .unconfined = true,
	    .dir = desk->path,
	    .input = payload,
	    .timeout = TIMEOUT,
	    .done = on_verified,
	    .data = desk });
}

void
signed_votes_next(Desk *desk)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, "request-ballot/", 1);
	if (desk->requests->ballot || rows->len == 0)
		return;
	const Row *row = rows->pdata[0];
	Vote vote = vote_from_json(row->value);
	g_autoptr(GBytes) signature = signature_bytes(&vote);
	g_autoptr(GBytes) signer = signer_bytes(&vote);
	desk->requests->ballot = g_strdup(row->key);
	store_create(desk->store, SIGNATURE_FILE, signature);
	store_create(desk->store, SIGNER_FILE, signer);
	store_then(desk->store, verify, desk);
}

void
signed_votes_keep(Desk *desk, const Request *request, const char *owner)
{
	for (size_t i = 0; i < json_array_size(request->votes); i++) {
		Vote vote = request_vote(request, i);
		if (!json_object_get(vote.proof, "payload"))
			continue;
		const struct {
			const char *suffix;
			GBytes *bytes;
		} files[] = {
			{ "sig", signature_bytes(&vote) },
			{ "signed",
			    payload_bytes(json_object_get(vote.proof, "payload")) },
			{ "signer", signer_bytes(&vote) },
		};
		for (size_t f = 0; f < G_N_ELEMENTS(files); f++) {
			g_autofree char *path =
			    form_proof_path(request, &vote, files[f].suffix);
			g_autoptr(GBytes) before =
			    store_read(desk->store, path, FORM_LIMIT, NULL);
			history_write(desk, owner, path, before, files[f].bytes);
			g_bytes_unref(files[f].bytes);
		}
	}
}
