#include "app/cli/commands.h"
#include "app/cli/observing.h"
#include "app/cli/paragraph.h"
#include "app/cli/plan_text.h"
#include "app/cli/terminal.h"
#include "app/service/plan_rows.h"
#include "jobs/plan/producer_checks.h"
#include "jobs/plan/properties_file.h"

enum { TEXT_COLUMN = 7 };

/* An application's producer settings, from --producer. */
typedef struct {
    ProducerUnderCheck producer;
    PropertyList properties;
} Application;

static Status read_application(const Invocation *call, Application *application, Error *error) {
    static const char *const clients[] = {
        [CLIENT_JAVA] = "java", [CLIENT_LIBRDKAFKA] = "librdkafka"};
    const char *path = flag_value(call, "--producer");
    size_t client = CLIENT_JAVA;
    if (path == NULL) {
        return flag_is_set(call, "--client") || flag_is_set(call, "--topic")
                   ? error_set(error, STATUS_USAGE, "--client and --topic go with --producer FILE")
                   : STATUS_OK;
    }
    if (flag_choice(call, "--client", clients, COUNT_OF(clients), &client, error) != STATUS_OK ||
        properties_file_read(path, call->arena, &application->properties, error) != STATUS_OK) {
        return error->status;
    }
    application->producer =
        (ProducerUnderCheck){(ProducerClient)client, &application->properties, .subject = path};
    terminal_note("%s", producer_describe(&application->producer, call->arena));
    return STATUS_OK;
}

/* Of the topic that the application writes to; without one, of every topic in the file. */
static Status find_tolerance(Observations observations, const char *topic, bool *is_tolerant,
                             Error *error) {
    size_t found = 0;
    *is_tolerant = true;
    for (size_t i = 0; i < observations.count; i++) {
        const Plan *plan = &observations.items[i].plan;
        for (size_t n = 0; n < plan->topic_count; n++) {
            const TopicPlan *each = &plan->topics[n];
            if (topic == NULL || strcmp(each->name, topic) == 0) {
                found++;
                *is_tolerant &= each->definition != NULL && each->definition->is_loss_tolerant;
            }
        }
    }
    *is_tolerant &= found > 0;
    return topic != NULL && found == 0
               ? error_set(error, STATUS_USAGE, "--topic: the settings have no topic \"%s\"", topic)
               : STATUS_OK;
}

static bool is_same_risk(const Risk *a, const Risk *b) {
    return a->severity == b->severity && strcmp(a->message, b->message) == 0 &&
           strcmp(a->fix, b->fix) == 0;
}

/* A risk that several environments share word for word is shown once. */
static void append_risk(Buffer *text, const Findings *findings, const Risk *risk, Arena *arena) {
    const char *places = NULL;
    for (const Risk *each = findings->items; each < findings->items + findings->count; each++) {
        if (!is_same_risk(each, risk)) {
            continue;
        }
        if (each < risk) {
            return;
        }
        if (each->environment != NULL) {
            places = places == NULL ? arena_format(arena, " in %s", each->environment)
                                    : arena_format(arena, "%s, %s", places, each->environment);
        }
    }
    buffer_append_format(text, "%s: %s%s\n", severity_name(risk->severity), risk->code,
                         places != NULL ? places : "");
    paragraph_append(text, "", 2, risk->message);
    paragraph_append(text, "  fix:", TEXT_COLUMN, risk->fix);
    buffer_append_byte(text, '\n');
}

/* ", going by what is live for test, and by the file alone for acceptance, production" */
static void append_bases(Buffer *text, Observations observations) {
    const char *previous = NULL;
    for (size_t i = 0; i < observations.count; i++) {
        const Observation *each = &observations.items[i];
        const char *name = each->settings.environment;
        const char *basis = plan_basis_text(each);
        if (each->plan.topic_count == 0) {
            continue;
        }
        bool is_same = previous != NULL && strcmp(previous, basis) == 0;
        if (!is_same) {
            buffer_append_format(text, "%s %s", previous == NULL ? ", going by" : ", and by",
                                 basis);
        }
        if (name != NULL) {
            buffer_append_format(text, "%s %s", is_same ? "," : " for", name);
        }
        previous = basis;
    }
}

static Status print_for_people(Observations observations, const Findings *findings, Arena *arena,
                               Error *error) {
    Buffer text = {0};
    for (int severity = SEVERITY_ERROR; severity >= SEVERITY_WARNING; severity--) {
        for (size_t i = 0; i < findings->count; i++) {
            if (findings->items[i].severity == (Severity)severity) {
                append_risk(&text, findings, &findings->items[i], arena);
            }
        }
    }
    buffer_append_format(&text, "Found %s", findings_summary(findings, arena));
    append_bases(&text, observations);
    buffer_append_string(&text, ".\n");
    Status status = terminal_write(buffer_slice(&text), error);
    buffer_free(&text);
    return status;
}

static Status report(const Invocation *call, Observations observations, Application *application,
                     Error *error) {
    Findings findings = findings_of(observations, call->arena);
    ProducerUnderCheck *producer = &application->producer;
    if (producer->properties != NULL) {
        if (find_tolerance(observations, flag_value(call, "--topic"), &producer->is_loss_tolerant,
                           error) != STATUS_OK) {
            return error->status;
        }
        check_producer(&(Checker){NULL, &findings, call->arena}, producer);
    } else {
        note_if_empty(observations);
    }
    Status status;
    if (call->format == OUTPUT_TABLE) {
        status = print_for_people(observations, &findings, call->arena, error);
    } else {
        Printer *printer = printer_for(call->format, risk_columns);
        status =
            printer_finish(printer, risk_rows_put(&findings, printer_sink(printer), error), error);
    }
    if (status != STATUS_OK || (findings_error_count(&findings) == 0 &&
                                (findings.count == 0 || !flag_is_set(call, "--strict")))) {
        return status;
    }
    return error_set(error, STATUS_INVALID, "the check failed with %s",
                     findings_summary(&findings, call->arena));
}

static Status run_check(const Invocation *call, Error *error) {
    Application application = {0};
    if (read_application(call, &application, error) != STATUS_OK) {
        return error->status;
    }
    Observations observations;
    Status status = observe_for_command(call, call->settings->environment == NULL,
                                        (ObservationOptions){0}, &observations, error);
    if (status == STATUS_OK) {
        status = report(call, observations, &application, error);
    }
    observations_free(&observations);
    return status;
}

const Command check_command = {
    .name = "check",
    .summary = "find the settings that lose data or waste disk",
    .details =
        "It covers every environment unless one is chosen, changes nothing, and exits 1 if it\n"
        "finds an error. It needs neither the secrets nor the servers, and says what it could not "
        "see.",
    .example = "varve check\nvarve check --offline --strict\n"
               "varve check --producer app.properties --client librdkafka",
    .flags =
        (const Flag[]){
            {"--producer", "FILE", .help = "also judge an application's producer properties"},
            {"--client", "java|librdkafka", .help = "whose defaults they have (default: java)"},
            {"--topic", "TOPIC", .help = "the one that they write to, which may be loss_tolerant"},
            {"--offline", .help = "go by the file alone, and connect to nothing"},
            {"--strict", .help = "exit 1 for warnings too"},
            {0},
        },
    .surveys_settings = true,
    .run = run_check,
};
