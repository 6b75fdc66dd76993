#include "stream/client/kafka_settings.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/text.h"
#include "stream/client/kafka_client.h"
#include "stream/client/kafka_tls.h"

enum { KAFKA_PORT = 9092 };

/* Where they differ from librdkafka's: a wrong address shows within seconds, and a reader holds
 * little. */
static const Property defaults[] = {
    {"socket.connection.setup.timeout.ms", "4000"},
    {"socket.timeout.ms", "10000"},
    {"fetch.max.bytes", "2097152"},
    {"max.partition.fetch.bytes", "2097152"},
};

static const struct {
    const char *name;
    const char *only_value; /* or NULL if there is none */
    const char *reason;
} fixed[] = {
    {"allow.auto.create.topics", "false", "Varve creates topics with their configured settings"},
    {"api.version.request", "true", "Varve always asks a broker for its versions"},
    {"auto.offset.reset", "earliest", "a table has `start`, and `varve consume` has --from"},
    {"enable.auto.commit", "false", "Varve commits an offset once its record is safe"},
    {"group.id", NULL, "each table has its own group, and `varve consume` has --group"},
    {"isolation.level", "read_committed", "Varve reads committed records only"},
    {"plugin.library.paths", NULL, "Varve loads no plug-ins"},
    {"ssl.engine.location", NULL, "Varve loads no OpenSSL engines"},
    {"ssl.providers", NULL, "name providers in OpenSSL's own configuration file instead"},
    {"transactional.id", NULL, "each import has its own"},
};

static Status check_fixed(Properties given, Error *error) {
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        const Property *setting = properties_find(given, fixed[i].name);
        if (setting != NULL && fixed[i].only_value == NULL) {
            return error_set(error, STATUS_USAGE, "%s cannot be set: %s", fixed[i].name,
                             fixed[i].reason);
        }
        if (setting != NULL && strcasecmp(setting->value, fixed[i].only_value) != 0) {
            return error_set(error, STATUS_USAGE, "%s can only be %s: %s", fixed[i].name,
                             fixed[i].only_value, fixed[i].reason);
        }
    }
    return STATUS_OK;
}

/* [PROTOCOL://]HOST[:PORT], with an IPv6 address in brackets. */
static bool parse_address(char *text, BrokerAddress *address) {
    char *scheme_end = strstr(text, "://");
    char *host = scheme_end != NULL ? scheme_end + strlen("://") : text;
    bool has_brackets = *host == '[';
    host += has_brackets;
    size_t host_size = strcspn(host, has_brackets ? "]" : ":");
    char *rest = host + host_size + (has_brackets && host[host_size] == ']');
    long port = *rest == ':' ? strtol(rest + 1, &rest, 10) : KAFKA_PORT;
    if (host_size == 0 || host_size >= sizeof address->host || *rest != '\0' || port < 1 ||
        port > UINT16_MAX) {
        return false;
    }
    memcpy(address->host, host, host_size);
    address->port = (int32_t)port;
    return true;
}

static Status read_seeds(const rd_kafka_conf_t *conf, KafkaSettings *settings, Error *error) {
    char *list = kafka_conf_text(conf, "bootstrap.servers", &settings->arena);
    if (list != NULL && strchr(list, '@') != NULL) {
        return error_set(error, STATUS_USAGE,
                         "bootstrap.servers takes no user or password: those are sasl.username "
                         "and sasl.password");
    }
    BrokerAddress *seeds = NULL;
    size_t capacity = 0;
    for (char *entry; (entry = strsep(&list, ", ")) != NULL;) {
        if (*entry == '\0') {
            continue;
        }
        seeds =
            arena_grow(&settings->arena, seeds, &capacity, settings->seed_count + 1, sizeof *seeds);
        if (!parse_address(entry, &seeds[settings->seed_count++])) {
            return error_set(error, STATUS_USAGE, "\"%s\" in bootstrap.servers is not HOST:PORT",
                             text_excerpt(slice_of_string(entry)).text);
        }
    }
    settings->seeds = seeds;
    return seeds != NULL ? STATUS_OK
                         : error_set(error, STATUS_USAGE, "bootstrap.servers names no broker");
}

static Status read_sasl(const rd_kafka_conf_t *conf, Properties all, KafkaSettings *settings,
                        Error *error) {
    static const char *const names[] = {"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"};
    settings->mechanism_name = kafka_conf_text(conf, "sasl.mechanisms", &settings->arena);
    settings->user = kafka_conf_text(conf, "sasl.username", &settings->arena);
    settings->password = kafka_conf_text(conf, "sasl.password", &settings->arena);
    if (strncmp(settings->protocol, "sasl", strlen("sasl")) != 0) {
        return settings->user == NULL && settings->password == NULL
                   ? STATUS_OK
                   : error_set(error, STATUS_USAGE,
                               "sasl.username and sasl.password need security.protocol sasl_ssl "
                               "or sasl_plaintext, and it is %s",
                               settings->protocol);
    }
    const char *name = settings->mechanism_name != NULL ? settings->mechanism_name : "";
    size_t position = text_position(name, names, COUNT_OF(names));
    if (position == COUNT_OF(names)) {
        error_set(error, STATUS_USAGE, "sasl.mechanism %s is not supported",
                  text_excerpt(slice_of_string(name)).text);
        return error_hint(
            error, "set it to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, or sign in "
                   "with a client certificate");
    }
    settings->mechanism = (KafkaMechanism)(MECHANISM_PLAIN + position);
    if (settings->mechanism == MECHANISM_OAUTHBEARER) {
        if (token_source_new(all, &settings->tokens, error) != STATUS_OK) {
            return error->status;
        }
        settings->user = token_source_subject(settings->tokens);
        return STATUS_OK;
    }
    if (settings->user == NULL || settings->password == NULL) {
        return error_set(error, STATUS_USAGE,
                         "sasl.mechanism %s needs sasl.username and sasl.password", name);
    }
    return STATUS_OK;
}

static void read_plain_values(const rd_kafka_conf_t *conf, KafkaSettings *settings) {
    Arena *arena = &settings->arena;
    const char *client_id = kafka_conf_text(conf, "client.id", arena);
    const char *family = kafka_conf_text(conf, "broker.address.family", arena);
    settings->client_id = client_id != NULL ? client_id : "";
    const char *rack = kafka_conf_text(conf, "client.rack", arena);
    settings->rack = rack != NULL ? rack : "";
    settings->protocol = kafka_conf_text(conf, "security.protocol", arena);
    settings->address_family = strcmp(family, "v4") == 0   ? AF_INET
                               : strcmp(family, "v6") == 0 ? AF_INET6
                                                           : AF_UNSPEC;
    settings->keeps_alive = kafka_conf_number(conf, "socket.keepalive.enable") != 0;
    settings->send_buffer_bytes = (int)kafka_conf_number(conf, "socket.send.buffer.bytes");
    settings->receive_buffer_bytes = (int)kafka_conf_number(conf, "socket.receive.buffer.bytes");
    settings->connect_timeout_us =
        kafka_conf_number(conf, "socket.connection.setup.timeout.ms") * US_PER_MS;
    settings->silence_timeout_us = kafka_conf_number(conf, "socket.timeout.ms") * US_PER_MS;
    settings->response_max_bytes = (size_t)kafka_conf_number(conf, "receive.message.max.bytes");
    settings->checks_host_name =
        strcmp(kafka_conf_text(conf, "ssl.endpoint.identification.algorithm", arena), "none") != 0;
    settings->fetch_wait_ms = (int32_t)kafka_conf_number(conf, "fetch.wait.max.ms");
    settings->fetch_min_bytes = (int32_t)kafka_conf_number(conf, "fetch.min.bytes");
    settings->fetch_max_bytes = (int32_t)kafka_conf_number(conf, "fetch.max.bytes");
    settings->partition_fetch_max_bytes =
        (int32_t)kafka_conf_number(conf, "max.partition.fetch.bytes");
}

static Status read_tls(const rd_kafka_conf_t *conf, KafkaSettings *settings, Error *error) {
    if (strstr(settings->protocol, "ssl") != NULL) {
        return kafka_tls_context(conf, &settings->tls, error);
    }
    for (size_t i = 0; i < settings->given.count; i++) {
        const char *name = settings->given.items[i].name;
        if (strncmp(name, "ssl.", strlen("ssl.")) == 0) {
            return error_set(error, STATUS_USAGE,
                             "%s needs security.protocol ssl or sasl_ssl, and it is %s", name,
                             settings->protocol);
        }
    }
    return STATUS_OK;
}

/* Through librdkafka, which knows every name, alias and range. */
static Status read_through(rd_kafka_conf_t *conf, Properties all, KafkaSettings *settings,
                           Error *error) {
    if (check_fixed(settings->given, error) != STATUS_OK ||
        kafka_conf_apply(conf, (Properties){defaults, COUNT_OF(defaults)}, error) != STATUS_OK ||
        kafka_conf_apply(conf, settings->given, error) != STATUS_OK) {
        return error->status;
    }
    read_plain_values(conf, settings);
    if (read_seeds(conf, settings, error) != STATUS_OK ||
        read_sasl(conf, all, settings, error) != STATUS_OK) {
        return error->status;
    }
    return read_tls(conf, settings, error);
}

Status kafka_settings_read(Properties given, KafkaSettings *settings, Error *error) {
    *settings = (KafkaSettings){0};
    Property *copies = arena_zeroed(&settings->arena, given.count, sizeof *copies);
    Property *passed = arena_zeroed(&settings->arena, given.count, sizeof *passed);
    settings->given.items = passed;
    for (size_t i = 0; i < given.count; i++) {
        copies[i] = (Property){arena_string(&settings->arena, given.items[i].name),
                               arena_string(&settings->arena, given.items[i].value)};
        if (!token_source_takes(copies[i].name)) {
            passed[settings->given.count++] = copies[i];
        }
    }
    rd_kafka_conf_t *conf = kafka_conf_new();
    Status status = read_through(conf, (Properties){copies, given.count}, settings, error);
    rd_kafka_conf_destroy(conf);
    return status == STATUS_OK ? STATUS_OK : error_prefix(error, "kafka");
}

void kafka_settings_free(KafkaSettings *settings) {
    SSL_CTX_free(settings->tls);
    token_source_free(settings->tokens);
    arena_free(&settings->arena);
}
