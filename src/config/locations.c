#include "config/locations.h"

#include <stdlib.h>

#include "base/text.h"

#define DEFAULT_DATA_DIR "varve-data"

/* The size of what precedes "://", or 0 if this is no URL. */
static size_t scheme_size(const char *text) {
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+:");
    return size > 1 && strncmp(text + size - 1, "://", 3) == 0 ? size - 1 : 0;
}

static bool has_scheme(const char *text, const char *scheme) {
    return scheme_size(text) == strlen(scheme) && strncmp(text, scheme, strlen(scheme)) == 0;
}

bool locations_catalog_is_file(const char *location) {
    static const char *const keywords[] = {"host",     "hostaddr", "port",    "dbname", "user",
                                           "password", "service",  "options", "sslmode"};
    for (const char *word = location; *word != '\0'; word += strcspn(word, " \t\n")) {
        word += strspn(word, " \t\n");
        size_t size = strcspn(word, "= \t\n");
        for (size_t i = 0; i < COUNT_OF(keywords); i++) {
            if (slice_is(slice_of(word, size), keywords[i]) &&
                word[size + strspn(word + size, " ")] == '=') {
                return false;
            }
        }
    }
    return scheme_size(location) == 0;
}

const char *locations_path(Settings *settings, const Node *mapping, const char *key,
                           const char *fallback) {
    const char *path = node_text(mapping, key, NULL);
    if (path == NULL) {
        return fallback;
    }
    const char *home = getenv("HOME");
    if (strncmp(path, "~/", 2) == 0 && home != NULL) {
        return arena_format(&settings->arena, "%s%s", home, path + 1);
    }
    const char *slash = strrchr(settings->file, '/');
    if (path[0] == '/' || scheme_size(path) > 0 || slash == NULL) {
        return path;
    }
    return arena_format(&settings->arena, "%.*s/%s", (int)(slash - settings->file), settings->file,
                        path);
}

/* Taken for a path, a URL of another kind would send data somewhere else than the file says. */
static Status check_schemes(const Settings *settings, const Node *root, Error *error) {
    static const struct {
        const char *key;
        const char *schemes[2];
        bool may_be_path;
        const char *hint;
    } kinds[] = {
        {"data_dir", {0}, true, "give a path on this machine"},
        {"storage", {"s3", "file"}, true, "give a directory, or s3://BUCKET/PREFIX"},
        {"catalog",
         {"postgresql", "postgres"},
         true,
         "give a file, or postgresql://USER@HOST/DATABASE"},
        {"schema_registry", {"http", "https"}, false, "give a URL like http://registry:8081"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const Node *node = node_get(root, kinds[i].key);
        if (node == NULL ||
            (settings->unset_variable_count > 0 && strstr(node->text, "${") != NULL)) {
            continue;
        }
        size_t size = scheme_size(node->text);
        bool is_known = size == 0 && kinds[i].may_be_path;
        for (size_t s = 0; s < COUNT_OF(kinds[i].schemes) && kinds[i].schemes[s] != NULL; s++) {
            is_known = is_known || has_scheme(node->text, kinds[i].schemes[s]);
        }
        if (is_known) {
            continue;
        }
        if (size == 0) {
            error_set(error, STATUS_USAGE, "%s: this is not a URL", node->key);
        } else {
            error_set(error, STATUS_USAGE, "%s: %.*s:// is not supported", node->key, (int)size,
                      node->text);
        }
        error_hint(error, "%s", kinds[i].hint);
        return error_locate(error, "%s:%zu", settings->file, node->line);
    }
    return STATUS_OK;
}

static bool has_variable(const Node *mapping, const char *key) {
    const Node *node = node_get(mapping, key);
    return node != NULL && node->has_variable;
}

static Status read_kafka(Settings *settings, const Node *kafka, Error *error) {
    settings->uses_kafka = kafka != NULL;
    settings->servers_have_variable = has_variable(kafka, "bootstrap.servers");
    settings->kafka = node_properties(kafka, &settings->arena);
    if (kafka == NULL || properties_get(&settings->kafka, "bootstrap.servers") != NULL ||
        properties_get(&settings->kafka, "metadata.broker.list") != NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "kafka: bootstrap.servers is missing");
    error_hint(error, "name the brokers, or leave out \"kafka\" to use the embedded log");
    return error_locate(error, "%s:%zu", settings->file, kafka->line);
}

static Status read_storage(Settings *settings, const Node *root, Error *error) {
    const Node *s3 = node_get(root, "s3");
    settings->storage =
        locations_path(settings, root, "storage",
                       arena_format(&settings->arena, "%s/archive", settings->data_dir));
    settings->storage_is_local = !has_scheme(settings->storage, "s3");
    settings->storage_has_variable = has_variable(root, "storage");
    settings->s3 = (S3Settings){
        .endpoint = node_text(s3, "endpoint", NULL),
        .region = node_text(s3, "region", NULL),
        .profile = node_text(s3, "profile", NULL),
        .credentials_endpoint = node_text(s3, "credentials_endpoint", NULL),
        .timeout_us = node_number(s3, "timeout", 0),
        .addressing = (S3Addressing)node_number(s3, "addressing", S3_ADDRESSING_AUTO),
        .credentials = (S3CredentialSource)node_number(s3, "credentials", S3_CREDENTIALS_KEYS),
    };
    if (settings->storage_is_local || strchr(settings->storage, '@') == NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "storage: an s3:// URL cannot hold credentials");
    error_hint(error, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    return error_locate(error, "%s:%zu", settings->file, node_get(root, "storage")->line);
}

Status locations_read(Settings *settings, const Node *root, const Node *environment,
                      const char *given_dir, Error *error) {
    Arena *arena = &settings->arena;
    if (check_schemes(settings, root, error) != STATUS_OK) {
        return error->status;
    }
    settings->data_dir = given_dir != NULL
                             ? arena_string(arena, given_dir)
                             : locations_path(settings, root, "data_dir", DEFAULT_DATA_DIR);
    if (environment != NULL && (given_dir != NULL || node_get(environment, "data_dir") == NULL)) {
        settings->data_dir = arena_format(arena, "%s/%s", settings->data_dir, environment->key);
    }
    settings->data_dir_has_variable = given_dir == NULL && has_variable(root, "data_dir");
    const char *catalog = node_text(root, "catalog", "");
    settings->catalog_is_local = locations_catalog_is_file(catalog);
    settings->catalog =
        settings->catalog_is_local
            ? locations_path(settings, root, "catalog",
                             arena_format(arena, "%s/catalog.db", settings->data_dir))
            : catalog;
    settings->schema_registry = node_text(root, "schema_registry", NULL);
    return read_storage(settings, root, error) == STATUS_OK
               ? read_kafka(settings, node_get(root, "kafka"), error)
               : error->status;
}
