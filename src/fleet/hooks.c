#include "fleet/hooks.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define LARGEST_ANSWER (4 * KIB)
#define DEADLINE_MS 10000

/* Deliveries that run at once, in all and for one desk; and that wait for one desk. */
#define AT_ONCE 16
#define AT_ONCE_FOR_ONE 4
#define MOST_FOR_ONE 64

struct Hooks {
	const Fleet *fleet;
	GQueue waiting, running; /* Deliveries */
};

typedef struct {
	Hooks *hooks;
	Exchange *exchange;
	char *desk, *route;
	GString *request;
	int file; /* once it runs: the request, and after it the answer */
	Worker *worker;
	guint deadline;
} HookDelivery;

static void
delivery_free(void *data)
{
	HookDelivery *delivery = data;
	g_clear_pointer(&delivery->worker, worker_free);
	g_clear_handle_id(&delivery->deadline, g_source_remove);
	close_fdp(&delivery->file);
	g_string_free(delivery->request, TRUE);
	g_free(delivery->desk);
	g_free(delivery->route);
	g_free(delivery);
}

static int
count_for(const GQueue *deliveries, const char *desk)
{
	int count = 0;
	for (const GList *each = deliveries->head; each; each = each->next)
		count += g_str_equal(((HookDelivery *)each->data)->desk, desk);
	return count;
}

static Answer
unavailable(void)
{
	return answer_with(
	    answer_text(503, "this desk takes no deliveries now"), "Retry-After", "60");
}

/* The desk's owner controls the answer, so only a status and plain text pass. */
static Answer
read_answer(const HookDelivery *delivery)
{
	char bytes[LARGEST_ANSWER];
	ssize_t size =
	    pread(delivery->file, bytes, sizeof bytes, (off_t)delivery->request->len);
	g_autoptr(json_t) said = json_from_text(bytes, MAX(size, 0), NULL);
	gint64 status = field_int(said, "status");
	if (!field_str(said, "body") || (status != 200 && (status < 400 || status > 599)))
		return unavailable();
	Answer answer = answer_new((unsigned)status, "text/plain; charset=utf-8",
	    g_strdup(field_str(said, "body")));
	return status == 405                 ? answer_with(answer, "Allow", "POST")
	    : status == 429 || status == 503 ? answer_with(answer, "Retry-After", "60")
	                                     : answer;
}

static void start_deliveries(Hooks *hooks);

static void
on_delivered(int status, void *data)
{
	HookDelivery *delivery = data;
	Hooks *hooks = delivery->hooks;
	exchange_answer(
	    delivery->exchange, status ? unavailable() : read_answer(delivery));
	g_queue_remove(&hooks->running, delivery);
	delivery_free(delivery);
	start_deliveries(hooks);
}

static gboolean
on_deadline(void *data)
{
	worker_signal(((HookDelivery *)data)->worker, SIGKILL);
	return G_SOURCE_CONTINUE;
}

static Worker *
start_hook_worker(HookDelivery *delivery, GError **err)
{
	const GString *request = delivery->request;
	delivery->file = memfd_create("delivery", MFD_CLOEXEC);
	if (pwrite(delivery->file, request->str, request->len, 0) !=
	    (ssize_t)request->len) {
		fail(err, EX_OSERR, "no room for the delivery");
		return NULL;
	}
	return fleet_worker(delivery->hooks->fleet,
	    (WorkerPlan){ .name = delivery->desk,
	        .args = (const char *[]){ "hook", "--", delivery->route, NULL },
	        .io = delivery->file,
	        .done = on_delivered,
	        .data = delivery },
	    err);
}

static void
start_delivery(HookDelivery *delivery)
{
	g_autoptr(GError) err = NULL;
	delivery->worker = start_hook_worker(delivery, &err);
	if (delivery->worker) {
		delivery->deadline = g_timeout_add(DEADLINE_MS, on_deadline, delivery);
		g_queue_push_tail(&delivery->hooks->running, delivery);
		return;
	}
	exchange_answer(delivery->exchange,
	    error_status(err) == EX_NOINPUT ? answer_text(404, "no such route")
	                                    : unavailable());
	delivery_free(delivery);
}

static void
start_deliveries(Hooks *hooks)
{
	for (GList *each = hooks->waiting.head, *next;
	     each && hooks->running.length < AT_ONCE; each = next) {
		HookDelivery *delivery = each->data;
		next = each->next;
		if (count_for(&hooks->running, delivery->desk) < AT_ONCE_FOR_ONE) {
			g_queue_delete_link(&hooks->waiting, each);
			start_delivery(delivery);
		}
	}
}

/* The request, in the form that cli/hook.c reads. */
static GString *
render_request(const Incoming *incoming)
{
	g_autoptr(json_t) head = json_pack("{ss sO sO}", "method",
	    g_str_equal(incoming->method, "POST") ? "POST" : "other", "headers",
	    incoming->headers, "query", incoming->query);
	GString *request = g_string_new(NULL);
	json_append_text(request, head);
	return g_string_append_len(g_string_append_c(request, '\n'),
	    g_bytes_get_data(incoming->body, NULL),
	    (gssize)g_bytes_get_size(incoming->body));
}

void
hooks_deliver(Hooks *hooks, Exchange *exchange, const Incoming *incoming,
    const char *desk, const char *route)
{
	if (count_for(&hooks->waiting, desk) >= MOST_FOR_ONE) {
		exchange_answer(exchange, unavailable());
		return;
	}
	HookDelivery *delivery = g_new(HookDelivery, 1);
	*delivery = (HookDelivery){ .hooks = hooks,
		.exchange = exchange,
		.desk = g_strdup(desk),
		.route = g_strdup(route),
		.request = render_request(incoming),
		.file = -1 };
	g_queue_push_tail(&hooks->waiting, delivery);
	start_deliveries(hooks);
}

Hooks *
hooks_new(const Fleet *fleet)
{
	Hooks *hooks = g_new0(Hooks, 1);
	hooks->fleet = fleet;
	return hooks;
}

void
hooks_free(Hooks *hooks)
{
	g_queue_clear_full(&hooks->waiting, delivery_free);
	g_queue_clear_full(&hooks->running, delivery_free);
	g_free(hooks);
}
