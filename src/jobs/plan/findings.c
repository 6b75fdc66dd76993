#include "jobs/plan/findings.h"

#include "base/logging.h"
#include "jobs/plan/checks.h"

const char *severity_name(Severity severity) {
    return severity == SEVERITY_ERROR ? "error" : "warning";
}

void checker_add(const Checker *checker, Risk risk) {
    Findings *findings = checker->findings;
    risk.environment = checker->environment;
    /* A risk between two environments is found from both sides. */
    for (size_t i = 0; risk.environment == NULL && i < findings->count; i++) {
        const Risk *other = &findings->items[i];
        if (other->environment == NULL && strcmp(other->message, risk.message) == 0) {
            return;
        }
    }
    findings->items = arena_grow(checker->arena, findings->items, &findings->capacity,
                                 findings->count + 1, sizeof risk);
    findings->items[findings->count++] = risk;
}

void findings_collect(const Plan *plan, Arena *arena, Findings *findings) {
    Checker checker = {plan->settings->environment, findings, arena};
    check_allotment(&checker, plan);
    for (size_t i = 0; i < plan->topic_count; i++) {
        check_topic(&checker, plan, &plan->topics[i]);
    }
    for (size_t i = 0; i < plan->table_count; i++) {
        check_table(&checker, plan, &plan->tables[i]);
    }
    check_environments(&(Checker){NULL, findings, arena}, plan->settings);
}

size_t findings_error_count(const Findings *findings) {
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        count += findings->items[i].severity == SEVERITY_ERROR;
    }
    return count;
}

void findings_log(const Findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        const Risk *risk = &findings->items[i];
        Error entry;
        error_set(&entry, STATUS_USAGE, "%s: %s", risk->code, risk->message);
        error_hint(&entry, "%s", risk->fix);
        logging_write_error(risk->severity == SEVERITY_ERROR ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
                            "check", &entry);
    }
}
