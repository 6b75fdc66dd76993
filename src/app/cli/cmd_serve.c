#include "app/cli/archiving.h"
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/http/http_server.h"
#include "app/service/background.h"
#include "app/service/topic_drift.h"
#include "base/logging.h"
#include "config/shared_settings.h"

static Status override_address(const Invocation *call, const char *flag, Address *address,
                               Error *error) {
    const char *text = flag_value(call, flag);
    return text == NULL || address_parse(text, address, error) == STATUS_OK
               ? STATUS_OK
               : error_prefix(error, "%s", flag);
}

static Status serve(Workspace *workspace, HttpServer *http, Arena *arena, Error *error) {
    const Settings *settings = workspace_settings(workspace);
    ArchiveContext context;
    Archiver *archiver = NULL;
    if (workspace_archive_context(workspace, &context, error) != STATUS_OK ||
        archiver_start(&context, NULL, &archiver, error) != STATUS_OK) {
        return error->status;
    }
    Background *background = NULL;
    if (background_start(&context, settings, archiver, &background, error) != STATUS_OK) {
        Error unflushed;
        if (archiver_stop(archiver, &unflushed) != STATUS_OK) {
            logging_write_error(LOG_LEVEL_ERROR, "archiver", &unflushed);
        }
        return error->status;
    }
    topic_drift_warn(context.stream, settings);
    logging_write(LOG_LEVEL_INFO, "varve", "ready: Kafka protocol on %s, HTTP on %s, data in %s",
                  address_text(&settings->listen, arena), address_text(&settings->http, arena),
                  settings->data_dir);
    Monitor *monitor = monitor_start(&context, settings);
    http_server_offer(http, &(HttpService){settings, context, monitor});
    archiving_wait_for_stop(workspace);
    http_server_withdraw(http);
    monitor_stop(monitor);
    background_stop(background);
    return archiver_stop(archiver, error);
}

static Status run_serve(const Invocation *call, Error *error) {
    Settings settings = *call->settings;
    HttpServer *http = NULL;
    terminal_catch_interrupts();
    /* HTTP comes first, so that probes get an answer while a large log recovers. */
    if (override_address(call, "--listen", &settings.listen, error) != STATUS_OK ||
        override_address(call, "--http", &settings.http, error) != STATUS_OK ||
        http_server_start(&settings, &http, error) != STATUS_OK) {
        return error->status;
    }
    logging_set_style(LOG_STYLE_SERVICE);
    settings.arena = (Arena){0};
    const Settings *shared = settings_share(&settings);
    Workspace *workspace = workspace_new(shared, WORKSPACE_SERVE);
    Status status = serve(workspace, http, call->arena, error);
    workspace_close(workspace);
    http_server_stop(http);
    settings_release(shared);
    logging_set_style(LOG_STYLE_COMMAND);
    return status;
}

const Command serve_command = {
    .name = "serve",
    .summary = "run the broker, the archiver, merges, vacuums and HTTP until stopped",
    .details = "Kafka clients connect to --listen, and every table follows its topic. GET /readyz "
               "answers\n200 once all of that runs. SIGTERM or Ctrl-C flushes the tables and exits "
               "with 0.",
    .example = "varve serve\nvarve serve --listen 127.0.0.1:19092 --http 127.0.0.1:18080",
    .flags =
        (const Flag[]){
            {.name = "--listen",
             .value = "HOST:PORT",
             .help = "for the Kafka protocol (default 127.0.0.1:9092)"},
            {.name = "--http", .value = "HOST:PORT", .help = "for HTTP (default 127.0.0.1:8080)"},
            {0},
        },
    .run = run_serve,
};
