#include "app/cli/archiving.h"
#include "app/cli/commands.h"
#include "app/cli/server.h"
#include "app/cli/terminal.h"
#include "base/counters.h"
#include "base/logging.h"
#include "config/shared_settings.h"

static Status override_address(const Invocation *call, const char *flag, Address *address,
                               Error *error) {
    const char *text = flag_value(call, flag);
    return text == NULL || address_parse(text, address, error) == STATUS_OK
               ? STATUS_OK
               : error_prefix(error, "%s", flag);
}

/* Leaves `settings` empty. */
static Status share_with_flags(const Invocation *call, Settings *settings, const Settings **shared,
                               Error *error) {
    if (override_address(call, "--listen", &settings->listen, error) != STATUS_OK ||
        override_address(call, "--http", &settings->http, error) != STATUS_OK) {
        settings_free(settings);
        return error->status;
    }
    *shared = settings_share(settings);
    return STATUS_OK;
}

/* Once there has been a file it is read by name, so that its absence is an error. */
static Status load_settings(const Invocation *call, const Settings *running,
                            const Settings **shared, Error *error) {
    SettingsFlags flags = flag_settings(call);
    flags.config = running->file;
    Settings settings;
    if (settings_load(&flags, &settings, error) != STATUS_OK) {
        settings_free(&settings);
        return error->status;
    }
    return share_with_flags(call, &settings, shared, error);
}

static void reload(const Invocation *call, Server *server) {
    const Settings *wanted = NULL;
    Error error;
    if (load_settings(call, workspace_settings(server_workspace(server)), &wanted, &error) ==
            STATUS_OK &&
        server_reload(server, wanted, &error) == STATUS_OK) {
        counter_add(COUNTER_RELOADS, "done", 1);
        logging_audit("config", "reloaded the settings");
    } else {
        counter_add(COUNTER_RELOADS, "refused", 1);
        error_prefix(&error, "not reloaded, so the earlier settings stay");
        logging_write_error(LOG_LEVEL_ERROR, "config", &error);
    }
}

static Status run_serve(const Invocation *call, Error *error) {
    const Settings *settings = NULL;
    Server *server = NULL;
    terminal_catch_interrupts();
    terminal_catch_hangups();
    /* An alert on their increase would miss a counter that first appears at 1. */
    counter_add(COUNTER_RELOADS, "done", 0);
    counter_add(COUNTER_RELOADS, "refused", 0);
    Settings borrowed = *call->settings;
    borrowed.arena = (Arena){0};
    if (share_with_flags(call, &borrowed, &settings, error) != STATUS_OK ||
        server_start(settings, &server, error) != STATUS_OK) {
        return error->status;
    }
    while (archiving_wait(server_workspace(server)) == ARCHIVING_HANGUP) {
        reload(call, server);
    }
    return server_stop(server, error);
}

const Command serve_command = {
    .name = "serve",
    .summary = "run the broker, the archiver, merges, vacuums and HTTP until stopped",
    .details = "Kafka clients connect to --listen, and every table follows its topic. GET /readyz "
               "answers\n200 once all of that runs. SIGTERM or Ctrl-C flushes the tables and exits "
               "with 0.\nSIGHUP reloads the settings; a bad file changes nothing.",
    .example = "varve serve\nvarve serve --listen 127.0.0.1:19092 --http 127.0.0.1:18080",
    .flags =
        (const Flag[]){
            {.name = "--listen",
             .value = "HOST:PORT",
             .help = "for the Kafka protocol (default 127.0.0.1:9092)"},
            {.name = "--http", .value = "HOST:PORT", .help = "for HTTP (default 127.0.0.1:8080)"},
            {0},
        },
    .runs_until_stopped = true,
    .run = run_serve,
};
