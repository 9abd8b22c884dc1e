/*
 * model.c - a Chat Completions server that takes no time to think.
 *
 * It asks to see a note, and once it has seen the note's words it answers. It
 * prints its port. A GET returns when the latest conversation began, in
 * nanoseconds on the monotonic clock.
 */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CALL                                                                             \
	"{\"role\":\"assistant\",\"content\":null,\"tool_calls\":[{\"index\":0,"         \
	"\"id\":\"call_1\",\"type\":\"function\",\"function\":{\"name\":\"memory\","     \
	"\"arguments\":\"{\\\"command\\\":\\\"view\\\","                                 \
	"\\\"path\\\":\\\"/memories/notes/office.md\\\"}\"}}]}"
#define ANSWER "{\"role\":\"assistant\",\"content\":\"It opens at nine.\"}"
#define COMPLETION(member, message, reason)                                              \
	"{\"choices\":[{\"index\":0,\"" member "\":" message                             \
	",\"finish_reason\":\"" reason "\"}],"                                           \
	"\"usage\":{\"prompt_tokens\":1000,\"completion_tokens\":20}}"
#define STREAM(message, reason)                                                          \
	"data: " COMPLETION("delta", message, reason) "\n\ndata: [DONE]\n\n"

static atomic_llong began;

static void
respond(int client, const char *type, const char *body)
{
	char response[1024];
	int size = snprintf(response, sizeof response,
	    "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n%s", type,
	    strlen(body), body);
	if (write(client, response, size) != size)
		warn("respond");
}

static void
complete(int client, const char *request)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	const char *result = strstr(request, "\"tool_call_id\"");
	if (!result)
		began = now.tv_sec * 1000000000LL + now.tv_nsec;
	else if (!strstr(result, "nine to five"))
		errx(EXIT_FAILURE, "the note was not read: %s", result);

	if (strstr(request, "\"stream\":true"))
		respond(client, "text/event-stream",
		    result ? STREAM(ANSWER, "stop") : STREAM(CALL, "tool_calls"));
	else
		respond(client, "application/json",
		    result ? COMPLETION("message", ANSWER, "stop")
		           : COMPLETION("message", CALL, "tool_calls"));
}

static bool
is_whole(const char *request, size_t size)
{
	const char *blank = strstr(request, "\r\n\r\n"),
	           *length = strstr(request, "Content-Length:");
	size_t body = length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;
	return blank && blank + strlen("\r\n\r\n") + body <= request + size;
}

static void *
serve(void *data)
{
	int client = (int)(size_t)data;
	char request[1 << 16], time[24];
	size_t size = 0;
	for (ssize_t got;
	     (got = read(client, request + size, sizeof request - 1 - size)) > 0;) {
		request[size += got] = '\0';
		if (!is_whole(request, size))
			continue;
		size = 0;
		if (strncmp(request, "POST", strlen("POST")) == 0) {
			complete(client, request);
		} else {
			snprintf(time, sizeof time, "%lld", began);
			respond(client, "text/plain", time);
		}
	}
	close(client);
	return NULL;
}

int
main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (listener < 0 || bind(listener, &address, size) < 0 ||
	    listen(listener, SOMAXCONN) < 0 || getsockname(listener, &address, &size) < 0)
		err(EXIT_FAILURE, "listen");
	signal(SIGPIPE, SIG_IGN);
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);

	for (int client; (client = accept(listener, NULL, NULL)) >= 0;) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, serve, (void *)(size_t)client) != 0)
			errx(EXIT_FAILURE, "cannot start a thread");
		pthread_detach(thread);
	}
	err(EXIT_FAILURE, "accept");
}
