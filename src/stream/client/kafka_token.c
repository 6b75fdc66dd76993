#include "stream/client/kafka_token.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/http_client.h"
#include "base/text.h"
#include "base/thread.h"

#define ANSWER_MAX_BYTES MIB
enum { UNSTATED_LIFE_SECONDS = 60, UNSIGNED_LIFE_SECONDS = 3600, LONGEST_LIFE_SECONDS = 86400 };

enum { METHOD, URL, CLIENT_ID, CLIENT_SECRET, SCOPE, EXTENSIONS, IS_UNSIGNED, CLAIMS, NAME_COUNT };
static const char *const names[NAME_COUNT] = {
    [METHOD] = "sasl.oauthbearer.method",
    [URL] = "sasl.oauthbearer.token.endpoint.url",
    [CLIENT_ID] = "sasl.oauthbearer.client.id",
    [CLIENT_SECRET] = "sasl.oauthbearer.client.secret",
    [SCOPE] = "sasl.oauthbearer.scope",
    [EXTENSIONS] = "sasl.oauthbearer.extensions",
    [IS_UNSIGNED] = "enable.sasl.oauthbearer.unsecure.jwt",
    [CLAIMS] = "sasl.oauthbearer.config",
};

struct TokenSource {
    Arena arena;
    const char *values[NAME_COUNT]; /* "" where not set */
    const char *subject;
    const char *extensions; /* as they are sent */
    HttpClient *http;       /* NULL if tokens are unsigned, and made here */

    pthread_mutex_t mutex;
    Buffer token;
    int64_t renew_us; /* these two by the wall clock */
    int64_t expires_us;
};

bool token_source_takes(const char *name) {
    return text_position(name, names, NAME_COUNT) < NAME_COUNT;
}

static Status read_extensions(TokenSource *source, Error *error) {
    char *list = arena_string(&source->arena, source->values[EXTENSIONS]);
    source->extensions = "";
    for (char *entry; (entry = strsep(&list, ", ")) != NULL;) {
        if (*entry == '\0') {
            continue;
        }
        if (strchr(entry + 1, '=') == NULL) {
            return error_set(error, STATUS_USAGE, "%s is a list of NAME=VALUE", names[EXTENSIONS]);
        }
        source->extensions = arena_format(&source->arena, "%s\001%s", source->extensions, entry);
    }
    return STATUS_OK;
}

static Status read_method(TokenSource *source, Error *error) {
    const char **values = source->values;
    if (strcasecmp(values[METHOD], "oidc") == 0) {
        for (size_t i = URL; i <= CLIENT_SECRET; i++) {
            if (*values[i] == '\0') {
                return error_set(error, STATUS_USAGE, "%s oidc needs %s", names[METHOD], names[i]);
            }
        }
        source->subject = values[CLIENT_ID];
        source->http = http_client_new((HttpClientOptions){0});
        return STATUS_OK;
    }
    if (strcasecmp(values[IS_UNSIGNED], "true") != 0) {
        return error_set(error, STATUS_USAGE, "sasl.mechanism OAUTHBEARER needs %s: oidc",
                         names[METHOD]);
    }
    const char *key = "principal=";
    if (strncmp(values[CLAIMS], key, strlen(key)) != 0 || strchr(values[CLAIMS], ' ') != NULL) {
        return error_set(error, STATUS_USAGE, "%s must be %sNAME", names[CLAIMS], key);
    }
    source->subject = values[CLAIMS] + strlen(key);
    return STATUS_OK;
}

Status token_source_new(Properties given, TokenSource **source, Error *error) {
    TokenSource *made = memory_zeroed(1, sizeof *made);
    pthread_mutex_init(&made->mutex, NULL);
    for (size_t i = 0; i < NAME_COUNT; i++) {
        const Property *setting = properties_find(given, names[i]);
        made->values[i] = setting != NULL ? setting->value : "";
    }
    if (read_method(made, error) != STATUS_OK || read_extensions(made, error) != STATUS_OK) {
        token_source_free(made);
        return error->status;
    }
    *source = made;
    return STATUS_OK;
}

void token_source_free(TokenSource *source) {
    if (source != NULL) {
        http_client_free(source->http);
        pthread_mutex_destroy(&source->mutex);
        buffer_free(&source->token);
        arena_free(&source->arena);
        free(source);
    }
}

const char *token_source_subject(const TokenSource *source) {
    return source->subject;
}

static void keep_token(TokenSource *source, const char *token, int64_t life_seconds) {
    int64_t life_us = MIN_OF(life_seconds, LONGEST_LIFE_SECONDS) * US_PER_SECOND;
    source->token.size = 0;
    buffer_append_string(&source->token, token);
    source->expires_us = clock_wall_us() + life_us;
    source->renew_us = source->expires_us - life_us / 2;
}

/* In base64's alphabet for URLs, and ended by a dot. */
static void append_token_part(Buffer *token, Slice json) {
    Buffer text = {0};
    text_append_base64(&text, json);
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        uint8_t letter = text.data[i];
        buffer_append_byte(token, letter == '+' ? '-' : letter == '/' ? '_' : letter);
    }
    buffer_append_byte(token, '.');
    buffer_free(&text);
}

/* What Kafka's own validator for development takes. */
static void make_unsigned_token(TokenSource *source) {
    int64_t now = clock_wall_us() / US_PER_SECOND;
    Buffer claims = {0};
    buffer_append_format(&claims, "{\"iat\":%" PRId64 ",\"exp\":%" PRId64 ",\"sub\":", now,
                         now + UNSIGNED_LIFE_SECONDS);
    text_append_json(&claims, slice_of_string(source->subject));
    buffer_append_byte(&claims, '}');
    Buffer token = {0};
    append_token_part(&token, slice_of_string("{\"alg\":\"none\"}"));
    append_token_part(&token, buffer_slice(&claims));
    keep_token(source, buffer_string(&token), UNSIGNED_LIFE_SECONDS);
    buffer_free(&token);
    buffer_free(&claims);
}

/* The server's words are left out: some repeat what they were sent. */
static Status take_answer(TokenSource *source, const HttpAnswer *answer, Error *error) {
    ShownUrl url = http_url_shown(source->values[URL]);
    if (http_code_is_transient(answer->code)) {
        return error_set(error, STATUS_UNAVAILABLE, "%s answers HTTP %d", url.text, answer->code);
    }
    json_t *body = json_loadb((const char *)answer->body.data, answer->body.size, 0, NULL);
    const char *token = json_string_value(json_object_get(body, "access_token"));
    int64_t life_seconds = json_integer_value(json_object_get(body, "expires_in"));
    if (token != NULL) {
        keep_token(source, token, life_seconds > 0 ? life_seconds : UNSTATED_LIFE_SECONDS);
    } else {
        error_set(error, STATUS_USAGE, "%s gives client \"%s\" no token (HTTP %d)", url.text,
                  text_excerpt(slice_of_string(source->subject)).text, answer->code);
        error_hint(error, "check %s, and the client's id, secret and scope", names[URL]);
    }
    json_decref(body);
    return token != NULL ? STATUS_OK : STATUS_USAGE;
}

/* The client credentials grant of RFC 6749. */
static Status fetch_token(TokenSource *source, Error *error) {
    Buffer form = {0};
    buffer_append_string(&form, "grant_type=client_credentials");
    if (*source->values[SCOPE] != '\0') {
        buffer_append_string(&form, "&scope=");
        http_append_encoded(&form, slice_of_string(source->values[SCOPE]), "");
    }
    static const char *const headers[] = {"Accept: application/json",
                                          "Content-Type: application/x-www-form-urlencoded", NULL};
    HttpCall call = {.method = "POST",
                     .url = source->values[URL],
                     .headers = headers,
                     .body = buffer_slice(&form),
                     .user = source->values[CLIENT_ID],
                     .password = source->values[CLIENT_SECRET],
                     .max_body_bytes = ANSWER_MAX_BYTES};
    HttpAnswer answer = {0};
    Status status = http_client_send(source->http, &call, &answer, error);
    if (status == STATUS_OK) {
        status = take_answer(source, &answer, error);
    }
    if (status == STATUS_UNAVAILABLE) {
        error_hint(error, "check %s", names[URL]);
    }
    http_answer_free(&answer);
    buffer_free(&form);
    return status == STATUS_OK ? STATUS_OK : error_prefix(error, "cannot sign in to Kafka");
}

/* A token that cannot be renewed serves until it expires. */
Status token_source_greet(TokenSource *source, Buffer *message, Error *error) {
    pthread_mutex_lock(&source->mutex);
    Status status = STATUS_OK;
    if (source->http == NULL) {
        make_unsigned_token(source);
    } else if (clock_wall_us() >= source->renew_us && fetch_token(source, error) != STATUS_OK &&
               clock_wall_us() >= source->expires_us) {
        status = error->status;
    }
    buffer_append_format(message, "n,,\001auth=Bearer %s%s\001\001", buffer_string(&source->token),
                         source->extensions);
    pthread_mutex_unlock(&source->mutex);
    return status;
}
