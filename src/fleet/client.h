/* Sends push requests to a Pyroscope server. One thread at a time may use a client. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdatomic.h>

struct push_client;

/* The strings are borrowed for the client's life. All but `url` may be NULL. */
struct push_server {
	const char *url;
	const char *tenant;
	const char *ca_file;
	const char *user;	 /* with a secret: basic authentication, and without it bearer */
	const char *secret;	 /* a password or a token */
	const char *secret_file; /* read for each request, so that it can be rotated */
	bool allow_plain_secret; /* send the secret over http to another machine */
	unsigned timeout;	 /* seconds for one request */
};

enum push_outcome {
	PUSH_ACCEPTED,
	PUSH_BUSY,     /* no answer, 429 or 5xx: try again later */
	PUSH_REFUSED,  /* the address, certificate or credentials are wrong: the request is good */
	PUSH_REJECTED, /* the request itself will never be accepted */
};

struct push_result {
	enum push_outcome outcome;
	unsigned retry_after;	  /* seconds that the server asked for, or 0 */
	struct kiln_error *error; /* the caller's; NULL if accepted */
};

MUST_USE struct kiln_error *push_client_create(const struct push_server *server,
					       struct push_client **client);
void push_client_destroy(struct push_client *client);

/* Gives up within a second of `*cancel` being set. `cancel` may be NULL. */
struct push_result push_client_send(struct push_client *client, struct bytes request,
				    const atomic_bool *cancel);

/* Microseconds to wait after this many failures in a row: doubling, with jitter, up to a minute. */
int64_t push_backoff(unsigned failures, unsigned retry_after);
