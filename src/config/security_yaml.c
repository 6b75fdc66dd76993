#include "config/security_yaml.h"

#include <string.h>

#include "config/locations.h"

enum { MIN_TOKEN_BYTES = 16 };

static Status read_token(const Shape *shape, const char *text, int64_t *number, Error *error) {
    (void)shape;
    size_t size = 0;
    while (text[size] > ' ' && text[size] <= '~') {
        size++;
    }
    *number = (int64_t)size;
    if (text[size] == '\0' && size >= MIN_TOKEN_BYTES) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "this cannot be a token");
    return error_hint(error,
                      "a token has %d or more ASCII characters and no space; \"openssl rand -hex "
                      "32\" makes one",
                      MIN_TOKEN_BYTES);
}

static const Shape some_text = {.read = shape_text, .min = 1};
static const char *const access_names[] = {[ACCESS_READ] = "read", [ACCESS_FULL] = "full"};

static const Shape tls_keys[] = {
    {"certificate", .read = shape_text, .min = 1},
    {"key", .read = shape_text, .min = 1},
    {0},
};

static const Shape token_keys[] = {
    {"token", .read = read_token},
    {"access", SHAPE_CHOICES(access_names)},
    {0},
};

static const Shape kafka_keys[] = {
    {"tls", .keys = tls_keys},
    {"users", .any_key = &some_text},
    {0},
};

static const Shape http_keys[] = {
    {"tls", .keys = tls_keys},
    {"tokens", .any_key = &(const Shape){.keys = token_keys}},
    {"hosts", .item = &some_text},
    {0},
};

const Shape security_keys[] = {
    {"allow_unauthenticated", .read = shape_bool},
    {"kafka", .keys = kafka_keys},
    {"http", .keys = http_keys},
    {0},
};

static Status read_tls(Settings *settings, const Node *listener, TlsFiles *tls, Error *error) {
    const Node *node = node_get(listener, "tls");
    tls->certificate = locations_path(settings, node, "certificate", NULL);
    tls->key = locations_path(settings, node, "key", NULL);
    if (node == NULL || (tls->certificate != NULL && tls->key != NULL)) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "security.%s.tls needs both a certificate and a key",
              listener->key);
    return error_locate(error, "%s:%zu", settings->file, node->line);
}

/* A name is what logs and audit lines know its holder by. */
static Status check_names(const Settings *settings, const Node *mapping, const char *listener,
                          Error *error) {
    for (size_t i = 0; mapping != NULL && i < mapping->count; i++) {
        const Node *member = &mapping->members[i];
        if (member->key[0] == '\0') {
            error_set(error, STATUS_USAGE, "security.%s.%s has an empty name", listener,
                      mapping->key);
            return error_locate(error, "%s:%zu", settings->file, member->line);
        }
    }
    return STATUS_OK;
}

/* Only `check` and `plan` get this far with a variable that is not set, and they need no secret. */
static bool has_unset_secret(const Node *token) {
    for (size_t i = 0; i < token->count; i++) {
        if (strcmp(token->members[i].key, "token") == 0) {
            return token->members[i].has_variable;
        }
    }
    return false;
}

static Status read_tokens(Settings *settings, const Node *mapping, Error *error) {
    HttpSecurity *http = &settings->security.http;
    HttpToken *tokens = arena_zeroed(&settings->arena, mapping->count + 1, sizeof *tokens);
    http->tokens = tokens;
    for (size_t i = 0; i < mapping->count; i++) {
        const Node *node = &mapping->members[i];
        HttpToken token = {
            .name = node->key,
            .secret = node_text(node, "token", NULL),
            .access = (Access)node_number(node, "access", ACCESS_READ),
        };
        if (token.secret != NULL) {
            tokens[http->token_count++] = token;
        } else if (node->kind != NODE_NULL && !has_unset_secret(node)) {
            error_set(error, STATUS_USAGE, "security.http.tokens.%s needs a \"token\"", node->key);
            return error_locate(error, "%s:%zu", settings->file, node->line);
        }
    }
    return STATUS_OK;
}

static void read_hosts(Settings *settings, const Node *list) {
    HttpSecurity *http = &settings->security.http;
    const char **hosts = arena_zeroed(&settings->arena, list->count + 1, sizeof *hosts);
    http->hosts = hosts;
    for (size_t i = 0; i < list->count; i++) {
        if (list->members[i].kind == NODE_SCALAR) {
            hosts[http->host_count++] = list->members[i].text;
        }
    }
}

Status security_yaml_read(Settings *settings, const Node *node, Error *error) {
    SecuritySettings *security = &settings->security;
    const Node *kafka = node_get(node, "kafka");
    const Node *http = node_get(node, "http");
    const Node *tokens = node_get(http, "tokens");
    const Node *hosts = node_get(http, "hosts");
    security->allows_unauthenticated = node_number(node, "allow_unauthenticated", false);
    security->kafka.users = node_properties(node_get(kafka, "users"), &settings->arena);
    if (hosts != NULL) {
        read_hosts(settings, hosts);
    }
    if (check_names(settings, node_get(kafka, "users"), "kafka", error) != STATUS_OK ||
        check_names(settings, tokens, "http", error) != STATUS_OK ||
        read_tls(settings, kafka, &security->kafka.tls, error) != STATUS_OK ||
        read_tls(settings, http, &security->http.tls, error) != STATUS_OK) {
        return error->status;
    }
    return tokens != NULL ? read_tokens(settings, tokens, error) : STATUS_OK;
}
