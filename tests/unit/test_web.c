#include "unit.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "web/hook.h"
#include "web/payload.h"
#include "web/server.h"

#define STANDARD_SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define STANDARD_BODY "{\"test\": 2432232314}"
#define STANDARD_TIME (1614265330 * G_TIME_SPAN_SECOND)
#define STANDARD_HEADERS                                                                     \
	"{'webhook-id': 'msg_p5jXN8AQM9LWM0D4loKWxJek', 'webhook-timestamp': '1614265330', " \
	"'webhook-signature': 'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE='}"

typedef struct {
	const char *options, *secret, *headers, *body;
	Time now, booked;
} Delivery;

/* Its status; there must be an event if and only if that is 200. */
static unsigned
deliver(Delivery *delivery)
{
	g_autoptr(json_t) options = given_json(delivery->options);
	g_autoptr(json_t) headers = given_json(delivery->headers), events = json_array();
	g_autoptr(GBytes) body = g_bytes_new(delivery->body, strlen(delivery->body));
	g_auto(Answer) answer = hook_receive(&(Route){ "r", options, delivery->secret },
	    &(Incoming){ .method = "POST", .headers = headers, .body = body },
	    delivery->now, &delivery->booked, events);
	assert_int_equal(json_array_size(events), answer.status == 200);
	return answer.status;
}

TEST(standard_vector_passes_for_five_minutes_either_way)
{
	Delivery delivery = { "{'scheme': 'standard'}", STANDARD_SECRET, STANDARD_HEADERS,
		STANDARD_BODY, 0, 0 };
	for (int late = -302; late <= 302; late++) {
		delivery.now = STANDARD_TIME + late * G_TIME_SPAN_SECOND;
		assert_int_equal(deliver(&delivery), ABS(late) <= 300 ? 200 : 401);
	}
	delivery.now = STANDARD_TIME;
	delivery.booked = 0;
	delivery.secret += strlen("whsec_");
	assert_int_equal(deliver(&delivery), 200);
	delivery.body = STANDARD_BODY "\n";
	assert_int_equal(deliver(&delivery), 401);
}

TEST(github_vector_passes_and_no_part_of_it_does)
{
	const char *mac =
	    "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
	for (int length = 0; length <= 64; length++) {
		g_autofree char *headers = g_strdup_printf(
		    "{'x-hub-signature-256': 'sha256=%.*s'}", length, mac);
		Delivery delivery = { "{'scheme': 'github'}",
			"It's a Secret to Everybody", headers, "Hello, World!",
			STANDARD_TIME, 0 };
		assert_int_equal(deliver(&delivery), length == 64 ? 200 : 401);
	}
}

TEST(rate_allows_a_burst_and_then_refills_even_if_the_clock_goes_back)
{
	Delivery delivery = { "{'scheme': 'bearer', 'per_minute': 6}", "s",
		"{'authorization': 'bearer  s'}", "", STANDARD_TIME, 0 };
	for (int i = 0; i < 8; i++)
		assert_int_equal(deliver(&delivery), i < 6 ? 200 : 429);
	delivery.now -= G_TIME_SPAN_DAY;
	assert_int_equal(deliver(&delivery), 429);
	delivery.now += 10 * G_TIME_SPAN_SECOND;
	assert_int_equal(deliver(&delivery), 200);
	assert_int_equal(deliver(&delivery), 429);
}

TEST(template_is_filled_whole_or_not_at_all)
{
	static const char *const cases[][2] = { { "pr-{a.n}", "pr-12" },
		{ "{list.1}/{ok}", "y/true" }, { "{none | a.n}", "12" },
		{ "{header.X-Kind}", "push" }, { "{lines}", "{a.n} two" },
		{ "x{none}", NULL }, { "{a}", NULL }, { "{list.2}", NULL },
		{ "{blank}", NULL } };
	g_autoptr(json_t) headers = given_json("{'x-kind': 'push'}");
	g_autoptr(json_t) payload = given_json(
	    "{'a': {'n': 12}, 'list': ['x', 'y'], 'ok': true, 'blank': ' ', 'lines': '{a.n}\\ntwo'}");
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name =
		    payload_fill(cases[i][0], payload, &(Incoming){ .headers = headers });
		assert_string_equal(name ?: "(none)", cases[i][1] ?: "(none)");
	}
}

TEST(endpoint_is_on_loopback_unless_it_names_another_address)
{
	static const char *const cases[][2] = { { "8787", "http://127.0.0.1:8787/" },
		{ ":8787", "http://127.0.0.1:8787/" },
		{ "LocalHost:1", "http://127.0.0.1:1/" },
		{ "[::1]:8787", "http://[::1]:8787/" } };
	Endpoint endpoint;
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_true(endpoint_parse(cases[i][0], &endpoint, NULL));
		assert_true(endpoint_is_loopback(&endpoint));
		g_autofree char *url = endpoint_url(&endpoint);
		assert_string_equal(url, cases[i][1]);
	}
	assert_true(endpoint_parse("0.0.0.0:80", &endpoint, NULL));
	assert_false(endpoint_is_loopback(&endpoint));
	assert_false(endpoint_parse("127.0.0.1", &endpoint, NULL));
	assert_false(endpoint_parse("65536", &endpoint, NULL));
}

static size_t
small_limit(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED void *data)
{
	return MIB;
}

static void
keep_exchange(Exchange *exchange, G_GNUC_UNUSED const Incoming *incoming, void *kept)
{
	*(Exchange **)kept = exchange;
}

/* Starts a server on a free port, and returns a client that has sent it start. */
static int
given_client(const Service *service, Server **server, const char *start)
{
	Endpoint endpoint = { .v4 = { .sin_family = AF_INET,
		                  .sin_addr = { htonl(INADDR_LOOPBACK) } } };
	int probe = endpoint_listen(&endpoint, NULL),
	    fd = socket(AF_INET, SOCK_STREAM, 0);
	assert_return_code(
	    getsockname(probe, &endpoint.any, &(socklen_t){ sizeof endpoint }), 0);
	close(probe);
	*server = server_new(&endpoint, service, NULL);
	assert_non_null(*server);
	assert_return_code(connect(fd, &endpoint.any, sizeof endpoint.v4), 0);
	assert_true(file_write_all(fd, start, strlen(start)));
	return fd;
}

TEST(server_hangs_up_on_a_client_that_trickles)
{
	Exchange *kept = NULL;
	g_autoptr(Server) server = NULL;
	autoclose int fd =
	    given_client(&(Service){ small_limit, keep_exchange, &kept, 20 }, &server,
	        "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000\r\n\r\n");
	while (send(fd, "x", 1, MSG_NOSIGNAL) == 1 && !kept)
		g_main_context_iteration(NULL, TRUE);
	assert_null(kept);
}

TEST(server_says_nothing_until_it_is_told_what_and_503_if_it_never_is)
{
	Exchange *kept = NULL;
	Server *server = NULL;
	autoclose int fd = given_client(
	    &(Service){ small_limit, keep_exchange, &kept, SERVER_PATIENCE_MS }, &server,
	    "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\nhi");
	while (!kept)
		g_main_context_iteration(NULL, TRUE);
	while (g_main_context_iteration(NULL, FALSE))
		continue;
	char answer[512] = "";
	assert_int_equal(recv(fd, answer, sizeof answer - 1, MSG_DONTWAIT), -1);
	server_free(server);
	assert_true(recv(fd, answer, sizeof answer - 1, 0) > 0);
	assert_contains(answer, "HTTP/1.1 503");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(standard_vector_passes_for_five_minutes_either_way),
		cmocka_unit_test(github_vector_passes_and_no_part_of_it_does),
		cmocka_unit_test(
		    rate_allows_a_burst_and_then_refills_even_if_the_clock_goes_back),
		cmocka_unit_test(template_is_filled_whole_or_not_at_all),
		cmocka_unit_test(endpoint_is_on_loopback_unless_it_names_another_address),
		cmocka_unit_test(server_hangs_up_on_a_client_that_trickles),
		cmocka_unit_test(
		    server_says_nothing_until_it_is_told_what_and_503_if_it_never_is),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
