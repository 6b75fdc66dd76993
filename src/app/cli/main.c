#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/cli/command_line.h"
#include "app/cli/commands.h"
#include "app/cli/help.h"
#include "app/cli/terminal.h"
#include "app/service/data_owner.h"
#include "app/service/log_spool.h"
#include "base/file.h"
#include "base/logging.h"
#include "base/on_demand.h"
#include "table/store/store.h"

enum { EXIT_DONE, EXIT_FAILED, EXIT_BAD_USAGE };

static bool was_given(const Invocation *call, const char *flag) {
    for (size_t i = 0; i < call->flag_count; i++) {
        if (strcmp(call->flags[i].flag->name, flag) == 0) {
            return true;
        }
    }
    return false;
}

/* glibc gives threads up to eight heaps a core, and malloc_trim leaves the free end of all but the
 * first. As work moves between threads, each heap comes to keep what the largest job once took.
 * This must come before the first thread. */
static void keep_to_one_heap(void) {
    if (getenv("MALLOC_ARENA_MAX") == NULL) {
        mallopt(M_ARENA_MAX, 1);
    }
}

static Status run_command(Invocation call, Error *error) {
    if (call.command->runs_until_stopped && !was_given(&call, "--once")) {
        keep_to_one_heap();
    }
    if (call.command->ignores_settings) {
        return call.command->run(&call, error) == STATUS_OK ? terminal_flush(error) : error->status;
    }
    if (call.command->mode != WORKSPACE_READ && call.command->mode != WORKSPACE_LOOK) {
        on_demand_load_all();
    }
    SettingsFlags flags = flag_settings(&call);
    flags.is_survey = call.command->surveys_settings;
    Settings settings;
    Status status = settings_load(&flags, &settings, error);
    if (status == STATUS_OK) {
        status = data_owner_check(&settings, error);
    }
    if (status == STATUS_OK) {
        store_configure_s3(&settings.s3);
        if (!was_given(&call, "--dry-run")) {
            log_spool_start(&settings, call.command->name);
        }
        call.settings = &settings;
        call.workspace = workspace_new(
            &settings, was_given(&call, "--dry-run") ? WORKSPACE_LOOK : call.command->mode);
        if (call.command->stores_definitions) {
            workspace_store_definitions(call.workspace);
        }
        status = call.command->run(&call, error);
        /* Closing may wait for the log's other users, and the results should not. */
        if (status == STATUS_OK) {
            status = terminal_flush(error);
        }
        workspace_close(call.workspace);
        log_spool_stop(status == STATUS_OK ? NULL : error);
    }
    settings_free(&settings);
    return status;
}

static Status explain(const CommandLine *line, Error *error) {
    Buffer text = {0};
    Status status = STATUS_OK;
    if (line->wants_version) {
        buffer_append_string(&text, "varve " VARVE_VERSION "\n");
    } else if (line->call.command != NULL) {
        help_append_command(&text, line->call.command);
    } else {
        help_append_overview(&text, all_commands, line->group);
    }
    if (line->wants_help || line->wants_version) {
        status = terminal_write(buffer_slice(&text), error) == STATUS_OK ? terminal_flush(error)
                                                                         : error->status;
    } else {
        (void)fprintf(stderr, "%s\n", buffer_string(&text));
        status = error_set(error, STATUS_USAGE, "no command was given");
    }
    buffer_free(&text);
    return status;
}

static int report(Status status, const Error *error) {
    if (status == STATUS_OK) {
        return EXIT_DONE;
    }
    if (status == STATUS_CANCELLED && !terminal_is_interrupted() && terminal_reader_has_left()) {
        return EXIT_DONE;
    }
    (void)fflush(stdout);
    logging_write_error(LOG_LEVEL_ERROR, "varve", error);
    if (status == STATUS_CANCELLED) {
        terminal_pass_on_interrupt();
    }
    return status == STATUS_USAGE ? EXIT_BAD_USAGE : EXIT_FAILED;
}

int main(int argc, char **argv) {
    terminal_set_up();
    file_set_umask();
    Arena arena = {0};
    Error error = {0};
    CommandLine line;
    Status status = command_line_parse(all_commands, (const char *const *)argv + 1,
                                       argc > 0 ? (size_t)argc - 1 : 0, &arena, &line, &error);
    if (status == STATUS_OK) {
        bool is_run = line.call.command != NULL && !line.wants_help && !line.wants_version;
        status = is_run ? run_command(line.call, &error) : explain(&line, &error);
    }
    arena_free(&arena);
    return report(status, &error);
}
