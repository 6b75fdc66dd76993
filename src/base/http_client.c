#include "base/http_client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/uuid.h"

enum { MAX_IDLE_HANDLES = 32, DEFAULT_ATTEMPTS = 4, MAX_STALLS = 3 };

#define MAX_HEADER_BYTES (64 * KIB)
#define MAX_FAILURE_BYTES (64 * KIB)
#define FIRST_BACKOFF_US (100 * US_PER_MS)
#define MAX_BACKOFF_US (5 * US_PER_SECOND)

/* A handle serves one thread at a time, and owns its connection. */
struct HttpClient {
    HttpClientOptions options;
    char *ca_file;
    pthread_mutex_t mutex;
    CURL *idle[MAX_IDLE_HANDLES];
    size_t idle_count;
};

typedef struct {
    CURL *handle;
    const HttpCall *call;
    HttpAnswer *answer;
    bool is_too_long;
    char cause[CURL_ERROR_SIZE];
} Transfer;

/* A thread may still be in a request when the process exits. */
static void start_curl(void) {
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);
    ASSERT(code == CURLE_OK);
}

HttpClient *http_client_new(HttpClientOptions options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    if (options.connect_timeout_us == 0) {
        options.connect_timeout_us = 4 * US_PER_SECOND;
    }
    if (options.stall_timeout_us == 0) {
        options.stall_timeout_us = 30 * US_PER_SECOND;
    }
    if (options.max_attempts == 0) {
        options.max_attempts = DEFAULT_ATTEMPTS;
    }
    HttpClient *client = memory_zeroed(1, sizeof *client);
    client->options = options;
    client->ca_file = options.ca_file == NULL ? NULL : string_copy(options.ca_file);
    pthread_mutex_init(&client->mutex, NULL);
    return client;
}

void http_client_free(HttpClient *client) {
    if (client == NULL) {
        return;
    }
    for (size_t i = 0; i < client->idle_count; i++) {
        curl_easy_cleanup(client->idle[i]);
    }
    pthread_mutex_destroy(&client->mutex);
    free(client->ca_file);
    free(client);
}

static CURL *take_handle(HttpClient *client) {
    pthread_mutex_lock(&client->mutex);
    CURL *handle = client->idle_count > 0 ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->mutex);
    return handle != NULL ? handle : memory_checked(curl_easy_init());
}

static void return_handle(HttpClient *client, CURL *handle) {
    curl_easy_reset(handle);
    pthread_mutex_lock(&client->mutex);
    bool is_kept = client->idle_count < MAX_IDLE_HANDLES;
    if (is_kept) {
        client->idle[client->idle_count++] = handle;
    }
    pthread_mutex_unlock(&client->mutex);
    if (!is_kept) {
        curl_easy_cleanup(handle);
    }
}

void http_answer_free(HttpAnswer *answer) {
    buffer_free(&answer->headers);
    buffer_free(&answer->body);
}

Slice http_answer_header(const HttpAnswer *answer, const char *name) {
    size_t name_size = strlen(name);
    for (Slice rest = buffer_slice(&answer->headers); rest.size > 0;) {
        const uint8_t *newline = memchr(rest.data, '\n', rest.size);
        const uint8_t *end = newline == NULL ? rest.data + rest.size : newline + 1;
        if ((size_t)(end - rest.data) > name_size && rest.data[name_size] == ':' &&
            text_equal_ignoring_case(slice_of(rest.data, name_size), slice_of_string(name))) {
            const uint8_t *start = rest.data + name_size + 1;
            while (start < end && *start <= ' ') {
                start++;
            }
            while (end > start && end[-1] <= ' ') {
                end--;
            }
            return slice_between(start, end);
        }
        rest = slice_between(end, rest.data + rest.size);
    }
    return (Slice){0};
}

static size_t take_header(const char *line, size_t one, size_t size, void *context) {
    (void)one;
    Buffer *headers = &((Transfer *)context)->answer->headers;
    if (size >= strlen("HTTP/") && memcmp(line, "HTTP/", strlen("HTTP/")) == 0) {
        headers->size = 0; /* those before were of a 100, or a proxy's */
    }
    if (headers->size + size > MAX_HEADER_BYTES) {
        return 0;
    }
    buffer_append(headers, line, size);
    return size;
}

static int code_of(CURL *handle) {
    long code = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &code);
    return (int)code;
}

static size_t take_body(const char *bytes, size_t one, size_t size, void *context) {
    (void)one;
    Transfer *transfer = context;
    Buffer *body = &transfer->answer->body;
    size_t max_bytes =
        code_of(transfer->handle) / 100 == 2 ? transfer->call->max_body_bytes : MAX_FAILURE_BYTES;
    size_t taken = MIN_OF(size, max_bytes - MIN_OF(body->size, max_bytes));
    buffer_append(body, bytes, taken);
    transfer->is_too_long = taken < size;
    return taken;
}

static int check_cancelled(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                           curl_off_t sent) {
    (void)to_get, (void)got, (void)to_send, (void)sent;
    const HttpCall *call = ((const Transfer *)context)->call;
    return call->is_cancelled(call->context);
}

static void set_connection(CURL *handle, const HttpClient *client, const char *url) {
    const HttpClientOptions *options = &client->options;
    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)(256 * KIB));
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "varve/" VARVE_VERSION);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
                     (long)(options->connect_timeout_us / US_PER_MS));
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME,
                     (long)MAX_OF(1, options->stall_timeout_us / US_PER_SECOND));
    if (client->ca_file != NULL) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, client->ca_file);
    }
    if (options->is_direct || http_url_is_loopback(url)) {
        curl_easy_setopt(handle, CURLOPT_PROXY, "");
    }
}

/* Returns the headers, which must outlive the transfer. */
static struct curl_slist *set_request(Transfer *transfer) {
    CURL *handle = transfer->handle;
    const HttpCall *call = transfer->call;
    const char *method = call->method == NULL ? "GET" : call->method;
    if (strcmp(method, "HEAD") == 0) {
        curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    } else if (strcmp(method, "PUT") == 0 || strcmp(method, "POST") == 0) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
                         call->body.size == 0 ? "" : (const char *)call->body.data);
    }
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, method);
    if (call->user != NULL) {
        curl_easy_setopt(handle, CURLOPT_USERNAME, call->user);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, call->password);
    }
    if (call->aws_scope != NULL) {
        char *provider = string_format("aws:amz:%s", call->aws_scope);
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, provider);
        free(provider);
    }
    struct curl_slist *headers = NULL;
    for (size_t i = 0; call->headers != NULL && call->headers[i] != NULL; i++) {
        headers = memory_checked(curl_slist_append(headers, call->headers[i]));
    }
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->cause);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, (long)(call->is_cancelled == NULL));
    return headers;
}

static Status explain(const Transfer *transfer, CURLcode code, Error *error) {
    ShownUrl url = http_url_shown(transfer->call->url);
    const char *cause = *transfer->cause == '\0' ? curl_easy_strerror(code) : transfer->cause;
    switch (code) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return error_set(error, STATUS_USAGE, "%s is not the URL of an HTTP or HTTPS server",
                         url.text);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(error, STATUS_USAGE, "cannot trust %s: %s", url.text, cause);
    case CURLE_COULDNT_RESOLVE_HOST: /* a slash in a password makes a host of the user's name */
    case CURLE_COULDNT_CONNECT:
        return error_set(error, STATUS_UNAVAILABLE, "cannot reach %s: %s", url.text,
                         code == CURLE_COULDNT_CONNECT ? "the connection failed"
                                                       : "its host name does not resolve");
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(error, STATUS_CANCELLED, "the request to %s was abandoned", url.text);
    case CURLE_OPERATION_TIMEDOUT:
        return error_set(error, STATUS_UNAVAILABLE, "no answer from %s: timed out", url.text);
    default:
        return error_set(error, STATUS_UNAVAILABLE, "no answer from %s: %s", url.text, cause);
    }
}

static Status attempt(HttpClient *client, const HttpCall *call, HttpAnswer *answer,
                      bool *has_connected, Error *error) {
    Transfer transfer = {.handle = take_handle(client), .call = call, .answer = answer};
    answer->headers.size = 0;
    answer->body.size = 0;
    answer->attempts++;
    set_connection(transfer.handle, client, call->url);
    struct curl_slist *headers = set_request(&transfer);
    CURLcode code = curl_easy_perform(transfer.handle);
    answer->code = code_of(transfer.handle);
    long sent_bytes = 0;
    curl_easy_getinfo(transfer.handle, CURLINFO_REQUEST_SIZE, &sent_bytes);
    *has_connected = sent_bytes > 0;
    return_handle(client, transfer.handle);
    curl_slist_free_all(headers);
    if (transfer.is_too_long && answer->code / 100 == 2) {
        return error_set(error, STATUS_LIMIT, "the answer from %s is longer than %zu bytes",
                         http_url_shown(call->url).text, call->max_body_bytes);
    }
    return code == CURLE_OK || transfer.is_too_long ? STATUS_OK : explain(&transfer, code, error);
}

bool http_code_is_transient(int code) {
    return code == 408 || code == 429 || (code / 100 == 5 && code != 501 && code != 505);
}

/* Half of it is random, so that workers that were throttled together do not return together. */
static int64_t pause_us(const HttpAnswer *answer) {
    int64_t full_us = MIN_OF(FIRST_BACKOFF_US << MIN_OF(answer->attempts - 1, 16), MAX_BACKOFF_US);
    int64_t chosen_us = full_us / 2 + full_us / 2 * uuid_random().bytes[0] / UINT8_MAX;
    Slice asked = http_answer_header(answer, "Retry-After");
    int64_t asked_us = 0;
    for (size_t i = 0; i < asked.size && is_digit(asked.data[i]); i++) {
        asked_us = MIN_OF(asked_us * 10 + (asked.data[i] - '0') * US_PER_SECOND, MAX_BACKOFF_US);
    }
    return MAX_OF(chosen_us, asked_us);
}

Status http_client_send(HttpClient *client, const HttpCall *call, HttpAnswer *answer,
                        Error *error) {
    int64_t started_us = clock_steady_us();
    answer->attempts = 0;
    for (int stalls = 0;;) {
        int64_t begun_us = clock_steady_us();
        bool has_connected = false;
        Status status = attempt(client, call, answer, &has_connected, error);
        bool may_pass = status == STATUS_UNAVAILABLE;
        if (status == STATUS_OK) {
            may_pass = http_code_is_transient(answer->code) ||
                       (call->is_transient != NULL && call->is_transient(answer));
        }
        stalls +=
            status != STATUS_OK && clock_steady_us() - begun_us >= client->options.stall_timeout_us;
        int64_t wait_us = may_pass ? pause_us(answer) : 0;
        int64_t spent_us = clock_steady_us() - started_us + wait_us;
        if (!may_pass || answer->attempts >= client->options.max_attempts || stalls == MAX_STALLS ||
            (!has_connected && spent_us >= client->options.connect_timeout_us)) {
            return status;
        }
        clock_sleep_us(wait_us);
    }
}

/* A password may hold any character unencoded, so all up to the last @ goes. */
ShownUrl http_url_shown(const char *url) {
    size_t scheme_size = strspn(url, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ3");
    scheme_size = strncmp(url + scheme_size, "://", 3) == 0 ? scheme_size + 3 : 0;
    const char *at = strrchr(url, '@');
    const char *host = at == NULL ? url + scheme_size : at + 1;
    ShownUrl shown;
    snprintf(shown.text, sizeof shown.text, "%.*s%.*s", (int)scheme_size, url,
             (int)strcspn(host, "?#"), host);
    return shown;
}

/* libcurl resolves these names itself, to loopback. */
static bool is_localhost(const char *host) {
    const char *dot = strrchr(host, '.');
    return strcasecmp(dot == NULL ? host : dot + 1, "localhost") == 0;
}

bool http_url_is_loopback(const char *url) {
    CURLU *parsed = memory_checked(curl_url());
    char *host = NULL;
    struct in_addr address;
    bool is_loopback =
        curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parsed, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        (is_localhost(host) || strcmp(host, "[::1]") == 0 ||
         (inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == 127));
    curl_free(host);
    curl_url_cleanup(parsed);
    return is_loopback;
}

void http_append_encoded(Buffer *out, Slice text, const char *kept) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (is_digit(byte) || (uint8_t)((byte | 0x20) - 'a') < 26 ||
            (byte != '\0' && (strchr("-._~", byte) != NULL || strchr(kept, byte) != NULL))) {
            buffer_append_byte(out, byte);
        } else {
            buffer_append_format(out, "%%%02X", byte);
        }
    }
}
