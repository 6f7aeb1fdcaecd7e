#include "fleet/client.h"

#include "base/dynlib.h"
#include "config.h"

enum { FIRST_BACKOFF_MS = 250, LONGEST_BACKOFF_MS = 60000, LONGEST_RETRY_AFTER = 600 };

int64_t push_backoff(unsigned failures, unsigned retry_after)
{
	double ms = MIN((int64_t)FIRST_BACKOFF_MS << MIN(failures, 10), LONGEST_BACKOFF_MS);
	ms *= g_random_double_range(0.5, 1);
	return (int64_t)(MAX(ms, MIN(retry_after, LONGEST_RETRY_AFTER) * 1000.0) * 1000);
}

#if HAVE_PUSH

#define CURL_DISABLE_TYPECHECK
#include <arpa/inet.h>
#include <curl/curl.h>

#undef curl_easy_setopt
#undef curl_easy_getinfo

#define CURL_FUNCTIONS(X) \
	X(curl_easy_init) \
	X(curl_easy_cleanup) \
	X(curl_easy_setopt) \
	X(curl_easy_getinfo) \
	X(curl_easy_perform) \
	X(curl_easy_strerror) \
	X(curl_slist_append) \
	X(curl_slist_free_all)

enum { LONGEST_ANSWER = 400 };

struct push_client {
	struct {
		CURL_FUNCTIONS(DYNLIB_MEMBER)
	} library;
	struct push_server server;
	CURL *curl;
	char *endpoint;
	char failure[CURL_ERROR_SIZE];
};

#define SET(option, value) client->library.curl_easy_setopt(client->curl, CURLOPT_##option, value)

static bool is_loopback(const char *host)
{
	struct in_addr address;
	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
	return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0;
}

/* A line break in a header's value would start another header. */
static bool fits_a_header(const char *value)
{
	for (; *value; value++)
		if (g_ascii_iscntrl(*value))
			return false;
	return true;
}

static struct kiln_error *read_secret(const struct push_server *server, char **secret)
{
	g_autoptr(GError) failure = NULL;
	if (!server->secret_file)
		*secret = g_strdup(server->secret);
	else if (!g_file_get_contents(server->secret_file, secret, NULL, &failure))
		return error_new(KILN_ERROR_SYSTEM, "cannot read the secret: %s", failure->message);
	if (!*secret)
		return NULL;
	if (g_str_has_prefix(*secret, "\xef\xbb\xbf"))
		memset(*secret, ' ', 3);
	if (!*g_strstrip(*secret) || !fits_a_header(*secret))
		return error_new(KILN_ERROR_FORMAT, "%s must hold one line: the password or token",
				 server->secret_file ?: "the secret");
	return NULL;
}

/* No message quotes the address, which may have a password in it. */
static struct kiln_error *check_server(const struct push_server *server, bool *local)
{
	g_autoptr(GUri) uri = g_uri_parse(server->url, G_URI_FLAGS_NONE, NULL);
	const char *scheme = uri ? g_uri_get_scheme(uri) : "";
	bool secure = strcmp(scheme, "https") == 0;
	if ((!secure && strcmp(scheme, "http") != 0) || !g_uri_get_host(uri) ||
	    !*g_uri_get_host(uri) || g_uri_get_query(uri) || g_uri_get_fragment(uri))
		return error_new(KILN_ERROR_USAGE,
				 "the server's address must look like https://HOST[:PORT][/PATH]");
	if (g_uri_get_userinfo(uri))
		return error_new(KILN_ERROR_USAGE,
				 "credentials in the server's address are visible to every user; "
				 "give --user and --secret-file instead");
	if (server->tenant && !fits_a_header(server->tenant))
		return error_new(KILN_ERROR_USAGE, "the tenant has a control character in it");
	g_autofree char *secret = NULL;
	TRY(read_secret(server, &secret));
	if (server->user && !secret)
		return error_new(KILN_ERROR_USAGE,
				 "--user needs a password, in --secret-file or KILN_PUSH_SECRET");
	*local = is_loopback(g_uri_get_host(uri));
	if (secret && !secure && !*local && !server->allow_plain_secret)
		return error_new(KILN_ERROR_USAGE,
				 "http would send the secret in the clear; use https, or "
				 "--allow-plain-secret on a network that you trust");
	return NULL;
}

static size_t keep_answer(char *data, size_t size, size_t count, void *context)
{
	GString *answer = context;
	g_string_append_len(answer, data, (gssize)MIN(size * count, 65536 - answer->len));
	return size * count;
}

static int check_cancel(void *cancel, curl_off_t a G_GNUC_UNUSED, curl_off_t b G_GNUC_UNUSED,
			curl_off_t c G_GNUC_UNUSED, curl_off_t d G_GNUC_UNUSED)
{
	return cancel && atomic_load((const atomic_bool *)cancel);
}

struct kiln_error *push_client_create(const struct push_server *server, struct push_client **result)
{
	static const char *const names[] = {CURL_FUNCTIONS(DYNLIB_NAME) NULL};
	bool local = false;
	TRY(check_server(server, &local));
	g_autofree struct push_client *client = g_new0(struct push_client, 1);
	TRY(dynlib_load("libcurl.so.4", names, &client->library));
	client->curl = client->library.curl_easy_init();
	if (!client->curl)
		return error_new(KILN_ERROR_OTHER, "libcurl cannot start");
	client->server = *server;
	client->endpoint = g_build_path("/", server->url, "push.v1.PusherService/Push", NULL);
	SET(URL, client->endpoint);
	SET(USERAGENT, "kiln/" KILN_VERSION);
	SET(ERRORBUFFER, client->failure);
	SET(NOSIGNAL, 1L);
	SET(TIMEOUT, (long)server->timeout);
	SET(WRITEFUNCTION, keep_answer);
	SET(XFERINFOFUNCTION, check_cancel);
	SET(NOPROGRESS, 0L);
	if (local)
		SET(NOPROXY, "*");
	if (server->ca_file)
		SET(CAINFO, server->ca_file);
	*result = g_steal_pointer(&client);
	return NULL;
}

void push_client_destroy(struct push_client *client)
{
	if (!client)
		return;
	client->library.curl_easy_cleanup(client->curl);
	g_free(client->endpoint);
	g_free(client);
}

static void add_header(struct push_client *client, struct curl_slist **headers, const char *start,
		       const char *value)
{
	g_autofree char *header = g_strconcat(start, value, NULL);
	*headers = client->library.curl_slist_append(*headers, header);
}

static enum push_outcome classify(CURLcode code, long status)
{
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return PUSH_REFUSED;
	if (code != CURLE_OK || status == 408 || status == 429 || status >= 500)
		return PUSH_BUSY;
	if (status >= 200 && status < 300)
		return PUSH_ACCEPTED;
	return status == 400 || status == 413 || status == 422 ? PUSH_REJECTED : PUSH_REFUSED;
}

struct push_result push_client_send(struct push_client *client, struct bytes request,
				    const atomic_bool *cancel)
{
	const struct push_server *server = &client->server;
	g_autofree char *secret = NULL, *encoded = NULL;
	struct push_result result = {PUSH_REFUSED, .error = read_secret(server, &secret)};
	if (result.error)
		return result;

	struct curl_slist *headers = NULL;
	add_header(client, &headers, "Content-Type: ", "application/proto");
	add_header(client, &headers, "Connect-Protocol-Version: ", "1");
	if (server->tenant)
		add_header(client, &headers, "X-Scope-OrgID: ", server->tenant);
	if (server->user) {
		g_autofree char *pair = g_strconcat(server->user, ":", secret, NULL);
		encoded = g_base64_encode((const guchar *)pair, strlen(pair));
		add_header(client, &headers, "Authorization: Basic ", encoded);
	} else if (secret) {
		add_header(client, &headers, "Authorization: Bearer ", secret);
	}
	g_autoptr(GString) answer = g_string_new(NULL);
	SET(HTTPHEADER, headers);
	SET(POSTFIELDSIZE_LARGE, (curl_off_t)request.size);
	SET(POSTFIELDS, request.data);
	SET(WRITEDATA, answer);
	SET(XFERINFODATA, cancel);
	CURLcode code = client->library.curl_easy_perform(client->curl);
	client->library.curl_slist_free_all(headers);

	long status = 0;
	curl_off_t retry_after = 0;
	client->library.curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	client->library.curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &retry_after);
	result = (struct push_result){classify(code, status), CLAMP(retry_after, 0, UINT_MAX)};
	if (code != CURLE_OK) {
		result.error =
			error_new(KILN_ERROR_SYSTEM, "cannot upload to %s: %s", server->url,
				  *client->failure ? client->failure
						   : client->library.curl_easy_strerror(code));
	} else if (result.outcome != PUSH_ACCEPTED) {
		/* A proxy may quote the request's headers back. */
		if (encoded)
			g_string_replace(answer, encoded, "[secret]", 0);
		if (secret)
			g_string_replace(answer, secret, "[secret]", 0);
		result.error = error_new(KILN_ERROR_OTHER, "%s answered %ld: %.*s", server->url,
					 status, LONGEST_ANSWER, g_strstrip(answer->str));
	}
	return result;
}

#else

static struct kiln_error *not_built(void)
{
	return error_new(KILN_ERROR_UNSUPPORTED, "this Kiln was built without uploads; install "
						 "libcurl's headers and build with -Dpush=enabled");
}

struct kiln_error *push_client_create(const struct push_server *server G_GNUC_UNUSED,
				      struct push_client **client G_GNUC_UNUSED)
{
	return not_built();
}

void push_client_destroy(struct push_client *client G_GNUC_UNUSED)
{
}

struct push_result push_client_send(struct push_client *client G_GNUC_UNUSED,
				    struct bytes request G_GNUC_UNUSED,
				    const atomic_bool *cancel G_GNUC_UNUSED)
{
	return (struct push_result){PUSH_REFUSED, .error = not_built()};
}

#endif
