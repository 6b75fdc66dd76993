#include "table/catalog/postgres_location.h"

#include <stdlib.h>

#include "base/buffer.h"

/* As the location gives it, or else the variable, or else "". */
static const char *option(const PQconninfoOption *options, const char *keyword) {
    while (strcmp(options->keyword, keyword) != 0) {
        options++;
    }
    const char *value = options->val != NULL ? options->val : getenv(options->envvar);
    return value != NULL ? value : "";
}

/* NULL if it is malformed. libpq's reason is not kept, since it quotes the text. A bare "@" or "/"
 * in a URL's password would put the rest of it in the host, the port or the database's name. */
static PQconninfoOption *parse(const char *location) {
    PQconninfoOption *options = PQconninfoParse(location, NULL);
    if (options == NULL) {
        return NULL;
    }
    const char *port = option(options, "port");
    bool is_url = strncmp(location, "postgres", strlen("postgres")) == 0;
    if (port[strspn(port, "0123456789, ")] != '\0' ||
        (is_url && (strchr(option(options, "host"), '@') != NULL ||
                    strchr(option(options, "dbname"), '@') != NULL))) {
        PQconninfoFree(options);
        return NULL;
    }
    return options;
}

char *postgres_location_name(const char *location) {
    PQconninfoOption *options = parse(location);
    if (options == NULL) {
        return string_copy("postgresql://...");
    }
    const char *user = option(options, "user");
    const char *host = option(options, *option(options, "host") != '\0' ? "host" : "hostaddr");
    const char *port = option(options, "port");
    const char *service = option(options, "service");
    char *name = string_format("postgresql://%s%s%s%s%s/%s%s%s", user, *user != '\0' ? "@" : "",
                               host, *port != '\0' ? ":" : "", port, option(options, "dbname"),
                               *service != '\0' ? "?service=" : "", service);
    PQconninfoFree(options);
    return name;
}

Status postgres_location_blame(const char *location, Status status, const char *message,
                               Error *error) {
    char *name = postgres_location_name(location);
    error_set(error, status, "catalog %s: %.*s", name, (int)strcspn(message, "\n"), message);
    free(name);
    return status;
}

/* libpq starts with the address, which the catalog's name has already. */
static const char *cause_of(const char *message) {
    static const char *const lead_ins[] = {" failed: ", "FATAL:  "};
    for (size_t i = 0; i < COUNT_OF(lead_ins); i++) {
        const char *found = strstr(message, lead_ins[i]);
        if (found != NULL && found < message + strcspn(message, "\n")) {
            message = found + strlen(lead_ins[i]);
        }
    }
    return message;
}

static Status refused(const char *location, const PGconn *server, Error *error) {
    const char *cause = cause_of(PQerrorMessage(server));
    postgres_location_blame(location, STATUS_UNAVAILABLE, cause, error);
    if (strstr(cause, "password") != NULL) {
        return error_hint(error, "check the user, and the password in \"catalog\", PGPASSWORD or "
                                 "~/.pgpass");
    }
    if (strstr(cause, "does not exist") != NULL) {
        return error_hint(error, "Varve makes its own tables, but no database and no role");
    }
    return error_hint(error, "check the address in \"catalog\", and that PostgreSQL takes "
                             "connections there");
}

static void ignore_notice(void *context, const char *message) {
    (void)context;
    (void)message;
}

Status postgres_location_connect(const char *location, PGconn **server, Error *error) {
    PQconninfoOption *options = parse(location);
    if (options == NULL) {
        error_set(error, STATUS_USAGE, "catalog: this is no valid PostgreSQL connection string");
        return error_hint(error,
                          "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %%40 for @, "
                          "%%2F for / and %%25 for %% in a password, or use PGPASSWORD");
    }
    PQconninfoFree(options);
    /* The location overrides what comes before it. A host that has vanished is noticed in half a
     * minute, whether or not anything is on its way there. */
    const char *const settings[][2] = {
        {"connect_timeout", getenv("PGCONNECT_TIMEOUT") != NULL ? NULL : "5"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "4"},
        {"tcp_user_timeout", "30000"},
        {"fallback_application_name", "varve"},
        {"dbname", location},
        {"client_encoding", "UTF8"},
    };
    const char *keywords[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keywords[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    PGconn *made = memory_checked(PQconnectdbParams(keywords, values, true));
    if (PQstatus(made) != CONNECTION_OK) {
        Status status = refused(location, made, error);
        PQfinish(made);
        return status;
    }
    const char *encoding = PQparameterStatus(made, "server_encoding");
    if (encoding != NULL && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0) {
        postgres_location_blame(location, STATUS_USAGE,
                                "the database's encoding cannot hold every field's name", error);
        error_locate(error, "%s", encoding);
        PQfinish(made);
        return error_hint(error, "create the database with ENCODING 'UTF8'");
    }
    PQsetNoticeProcessor(made, ignore_notice, NULL);
    *server = made;
    return STATUS_OK;
}
