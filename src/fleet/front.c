#include "fleet/front.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "web/access.h"
#include "web/hook.h"
#include "web/metrics.h"
#include "web/server.h"

#define LARGEST_BODY MIB
#define LARGEST_ANSWER (4 * KIB)
#define DEADLINE_MS 10000

/* Of deliveries: how many are seen to at once, and how many one desk may have here. */
#define AT_ONCE 16
#define AT_ONCE_FOR_ONE 4
#define MOST_FOR_ONE 64

struct Front {
	Fleet *fleet;
	Server *server;
	GQueue waiting, running; /* Deliveries */
};

typedef struct {
	Front *front;
	Exchange *exchange;
	char *desk, *route;
	int file; /* the request, and after it the answer */
	off_t size;
	Deputy *deputy;
	guint deadline;
} Delivery;

static void
delivery_free(void *data)
{
	Delivery *delivery = data;
	g_clear_pointer(&delivery->deputy, deputy_free);
	g_clear_handle_id(&delivery->deadline, g_source_remove);
	close_fdp(&delivery->file);
	g_free(delivery->desk);
	g_free(delivery->route);
	g_free(delivery);
}

static int
count_for(const GQueue *deliveries, const char *desk)
{
	int count = 0;
	for (const GList *each = deliveries->head; each; each = each->next)
		count += g_str_equal(((Delivery *)each->data)->desk, desk);
	return count;
}

static Answer
not_now(void)
{
	return answer_with(
	    answer_text(503, "this desk takes no deliveries now"), "Retry-After", "60");
}

/* The owner can make it say anything, so it is only ever a status and plain text. */
static Answer
read_answer(const Delivery *delivery)
{
	char bytes[LARGEST_ANSWER];
	ssize_t size = pread(delivery->file, bytes, sizeof bytes, delivery->size);
	g_autoptr(json_t) said = json_from_text(bytes, MAX(size, 0), NULL);
	gint64 status = field_int(said, "status");
	if (!field_str(said, "body") || (status != 200 && (status < 400 || status > 599)))
		return not_now();
	Answer answer = answer_new((unsigned)status, "text/plain; charset=utf-8",
	    g_strdup(field_str(said, "body")));
	return status == 405                 ? answer_with(answer, "Allow", "POST")
	    : status == 429 || status == 503 ? answer_with(answer, "Retry-After", "60")
	                                     : answer;
}

static void start_deliveries(Front *front);

static void
on_delivered(int status, void *data)
{
	Delivery *delivery = data;
	Front *front = delivery->front;
	exchange_answer(delivery->exchange, status ? not_now() : read_answer(delivery));
	g_queue_remove(&front->running, delivery);
	delivery_free(delivery);
	start_deliveries(front);
}

static gboolean
on_deadline(void *data)
{
	deputy_signal(((Delivery *)data)->deputy, SIGKILL);
	return G_SOURCE_CONTINUE;
}

static void
start_delivery(Delivery *delivery)
{
	g_autoptr(GError) err = NULL;
	delivery->deputy = fleet_deputy(delivery->front->fleet,
	    (DeputyPlan){ .name = delivery->desk,
	        .args = (const char *[]){ "hook", "--", delivery->route, NULL },
	        .io = delivery->file,
	        .done = on_delivered,
	        .data = delivery },
	    &err);
	if (delivery->deputy) {
		delivery->deadline = g_timeout_add(DEADLINE_MS, on_deadline, delivery);
		g_queue_push_tail(&delivery->front->running, delivery);
		return;
	}
	exchange_answer(delivery->exchange,
	    error_status(err) == EX_NOINPUT ? answer_text(404, "no such route")
	                                    : not_now());
	delivery_free(delivery);
}

static void
start_deliveries(Front *front)
{
	for (GList *each = front->waiting.head, *next;
	     each && front->running.length < AT_ONCE; each = next) {
		Delivery *delivery = each->data;
		next = each->next;
		if (count_for(&front->running, delivery->desk) < AT_ONCE_FOR_ONE) {
			g_queue_delete_link(&front->waiting, each);
			start_delivery(delivery);
		}
	}
}

static bool
write_request(Delivery *delivery, const Incoming *incoming)
{
	g_autoptr(json_t) head = json_pack("{ss sO sO}", "method",
	    g_str_equal(incoming->method, "POST") ? "POST" : "other", "headers",
	    incoming->headers, "query", incoming->query);
	g_autoptr(GString) request = g_string_new(NULL);
	json_append_text(request, head);
	g_string_append_len(g_string_append_c(request, '\n'),
	    g_bytes_get_data(incoming->body, NULL),
	    (gssize)g_bytes_get_size(incoming->body));
	delivery->size = (off_t)request->len;
	delivery->file = memfd_create("delivery", MFD_CLOEXEC);
	return pwrite(delivery->file, request->str, request->len, 0) == delivery->size;
}

static void
deliver(Front *front, Exchange *exchange, const Incoming *incoming, char **names)
{
	Delivery *delivery = g_new(Delivery, 1);
	*delivery = (Delivery){ .front = front,
		.exchange = exchange,
		.desk = g_strdup(names[0]),
		.route = g_strdup(names[1]),
		.file = -1 };
	if (count_for(&front->waiting, names[0]) >= MOST_FOR_ONE ||
	    !write_request(delivery, incoming)) {
		exchange_answer(exchange, not_now());
		delivery_free(delivery);
		return;
	}
	g_queue_push_tail(&front->waiting, delivery);
	start_deliveries(front);
}

static Answer
render_metrics(const Front *front)
{
	Census census = fleet_census(front->fleet);
	GString *out = g_string_new(NULL);
	metrics_describe(out, "desks", "Desks, as this machine sees them.");
	for (Standing standing = 0; standing < STANDING_VACANT; standing++)
		g_string_append_printf(out, "nightdesk_desks{state=\"%s\"} %u\n",
		    standing_names[standing], census.desks[standing]);
	metrics_describe(
	    out, "unwatched_desks", "Desks that are polled for want of watches.");
	metrics_sample(out, "unwatched_desks", "", census.unwatched);
	metrics_describe(out, "worker_starts_total", "Workers that were started.");
	metrics_sample(out, "worker_starts_total", "", (double)census.starts);
	metrics_describe(out, "worker_failures_total", "Workers that failed.");
	metrics_sample(out, "worker_failures_total", "", (double)census.failures);
	figures_render(&census.figures, out);
	return answer_new(200, METRICS_TYPE, g_string_free(out, FALSE));
}

static Answer
answer_to(const Front *front, const Incoming *incoming)
{
	if (g_str_equal(incoming->path, "/healthz"))
		return answer_text(200, "ok");
	if (!g_str_equal(incoming->path, "/metrics"))
		return answer_text(404, "no such route");
	return access_allows_metrics(incoming, g_getenv(METRICS_SECRET))
	    ? render_metrics(front)
	    : access_refuse_metrics();
}

static void
handle(Exchange *exchange, const Incoming *incoming, void *front)
{
	g_auto(GStrv) names = g_str_has_prefix(incoming->path, HOOK_PATH)
	    ? g_strsplit(incoming->path + strlen(HOOK_PATH), "/", 3)
	    : NULL;
	if (names && names[0] && names[1] && (!names[2] || !*names[2]))
		deliver(front, exchange, incoming, names);
	else
		exchange_answer(exchange, answer_to(front, incoming));
}

static size_t
body_limit(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED void *data)
{
	return LARGEST_BODY;
}

Front *
front_new(Fleet *fleet, const char *address, GError **err)
{
	g_autoptr(Front) front = g_new0(Front, 1);
	front->fleet = fleet;
	Service service = { body_limit, handle, front, SERVER_PATIENCE_MS };
	Endpoint endpoint;
	if (endpoint_parse(address, &endpoint, err))
		front->server = server_new(&endpoint, &service, err);
	return front->server ? g_steal_pointer(&front) : NULL;
}

void
front_free(Front *front)
{
	g_queue_clear_full(&front->waiting, delivery_free);
	g_queue_clear_full(&front->running, delivery_free);
	g_clear_pointer(&front->server, server_free);
	g_free(front);
}
