#include "app/cli/server.h"

#include <stdlib.h>

#include "app/http/http_server.h"
#include "app/service/background.h"
#include "app/service/schedules.h"
#include "app/service/topic_drift.h"
#include "base/logging.h"
#include "base/on_demand.h"
#include "config/settings_change.h"
#include "config/shared_settings.h"
#include "jobs/plan/findings.h"
#include "stream/broker/gate.h"

struct Server {
    const Settings *settings;
    Gate *gate; /* NULL on Kafka, where there is no listener to guard */
    HttpServer *http;
    Workspace *workspace;
    ArchiveContext context;
    Archiver *archiver;
    Background *background;
    Monitor *monitor;
};

static void log_risks(const Server *server) {
    const ArchiveContext *context = &server->context;
    Arena arena = {0};
    Findings findings = {0};
    Plan plan = plan_make(
        &(PlanSources){server->settings, context->stream, context->catalog, context->store},
        &arena);
    findings_collect(&plan, &arena, &findings);
    findings_log(&findings);
    arena_free(&arena);
}

static void log_ready(const Settings *settings) {
    Arena arena = {0};
    const char *http = address_text(&settings->http, &arena);
    if (settings->uses_kafka) {
        logging_write(LOG_LEVEL_INFO, "varve", "ready: HTTP on %s, topics on Kafka", http);
    } else {
        logging_write(LOG_LEVEL_INFO, "varve",
                      "ready: Kafka protocol on %s, HTTP on %s, data in %s",
                      address_text(&settings->listen, &arena), http, settings->data_dir);
    }
    arena_free(&arena);
}

static void offer_http(const Server *server) {
    http_server_offer(server->http, &(HttpService){server->settings, server->context,
                                                   server->archiver, server->monitor});
}

static Status start_parts(Server *server, Error *error) {
    const Settings *settings = server->settings;
    /* HTTP comes early, so that probes get an answer while a large log recovers. */
    if ((!settings->uses_kafka && gate_open(settings, &server->gate, error) != STATUS_OK) ||
        http_server_start(settings, &server->http, error) != STATUS_OK) {
        return error->status;
    }
    logging_set_style(LOG_STYLE_SERVICE);
    workspace_set_gate(server->workspace, server->gate);
    if (workspace_check_takes_records(server->workspace, NULL, error) != STATUS_OK ||
        workspace_archive_context(server->workspace, &server->context, error) != STATUS_OK ||
        archiver_start(&server->context, NULL, &server->archiver, error) != STATUS_OK ||
        background_start(&server->context, settings, server->archiver, &server->background,
                         error) != STATUS_OK) {
        return error->status;
    }
    server->monitor = monitor_start(&server->context, settings);
    topic_drift_warn(server->context.stream, settings);
    log_ready(settings);
    offer_http(server);
    log_risks(server);
    return STATUS_OK;
}

Status server_start(const Settings *settings, Server **server, Error *error) {
    on_demand_load_all();
    *server = memory_zeroed(1, sizeof **server);
    (*server)->settings = settings;
    (*server)->workspace = workspace_new(settings, WORKSPACE_SERVE);
    Status status = start_parts(*server, error);
    Error unflushed;
    if (status != STATUS_OK && server_stop(*server, &unflushed) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_ERROR, "archiver", &unflushed);
    }
    return status;
}

Status server_stop(Server *server, Error *error) {
    if (server->monitor != NULL) {
        http_server_withdraw(server->http);
        monitor_stop(server->monitor);
        background_stop(server->background);
    }
    Status status = server->archiver != NULL ? archiver_stop(server->archiver, error) : STATUS_OK;
    workspace_close(server->workspace);
    if (server->http != NULL) {
        http_server_stop(server->http);
    }
    gate_close(server->gate);
    settings_release(server->settings);
    free(server);
    logging_set_style(LOG_STYLE_COMMAND);
    return status;
}

/* What a reload reads from other files, and may fail on. */
typedef struct {
    TimeZone *zone;
    GateKeys *keys;
    HttpGuard *guard;
} Prepared;

static Status prepare(const Server *server, const Settings *wanted, Prepared *prepared,
                      Error *error) {
    if (settings_check_reload(server->settings, wanted, error) == STATUS_OK &&
        workspace_try_settings(server->workspace, wanted, error) == STATUS_OK &&
        schedules_load_zone(wanted, &prepared->zone, error) == STATUS_OK &&
        (server->gate == NULL || gate_prepare(server->gate, &wanted->security.kafka,
                                              &prepared->keys, error) == STATUS_OK) &&
        http_server_prepare_guard(server->http, wanted, &prepared->guard, error) == STATUS_OK) {
        return STATUS_OK;
    }
    time_zone_free(prepared->zone);
    gate_keys_free(prepared->keys);
    return error->status;
}

Status server_reload(Server *server, const Settings *wanted, Error *error) {
    Prepared prepared = {0};
    if (prepare(server, wanted, &prepared, error) != STATUS_OK) {
        settings_release(wanted);
        return error->status;
    }
    const Settings *earlier = server->settings;
    server->settings = wanted;
    if (server->gate != NULL) {
        gate_replace_keys(server->gate, prepared.keys);
    }
    http_server_set_guard(server->http, prepared.guard);
    workspace_replace_settings(server->workspace, wanted);
    Error unmade;
    if (workspace_catch_up(server->workspace, &unmade) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_ERROR, "config", &unmade);
    }
    background_replace_settings(server->background, wanted, prepared.zone);
    monitor_replace_settings(server->monitor, wanted);
    offer_http(server);
    settings_release(earlier);
    topic_drift_warn(server->context.stream, wanted);
    log_risks(server);
    return STATUS_OK;
}

Workspace *server_workspace(const Server *server) {
    return server->workspace;
}
