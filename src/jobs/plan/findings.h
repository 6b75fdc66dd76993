/* The risks in a plan. docs/checks.md has a section for each code. */
#pragma once

#include "jobs/plan/plan.h"

typedef enum { SEVERITY_WARNING, SEVERITY_ERROR } Severity;

/* "warning" or "error" */
const char *severity_name(Severity severity);

typedef struct {
    const char *code;
    Severity severity;
    const char *environment; /* NULL if there is none, or if the risk lies between two */
    const char *subject;     /* the topic's, table's or file's name, or "allotment" */
    const char *message;
    const char *fix;
} Risk;

/* A zeroed list is empty. */
typedef struct {
    Risk *items;
    size_t count;
    size_t capacity;
} Findings;

/* Adds every risk of one environment, those between it and the file's others included. */
void findings_collect(const Plan *plan, Arena *arena, Findings *findings);
size_t findings_error_count(const Findings *findings);
/* A line each in Varve's log, at its severity. */
void findings_log(const Findings *findings);
