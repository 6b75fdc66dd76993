/* The checks behind findings_collect, a file for each kind of subject. */
#pragma once

#include "jobs/plan/findings.h"

typedef struct {
    const char *environment;
    Findings *findings;
    Arena *arena;
} Checker;

/* Adds `risk` for the checker's environment, unless the list has it already. Its strings must last
 * as long as the arena. */
void checker_add(const Checker *checker, Risk risk);

void check_allotment(const Checker *checker, const Plan *plan);
void check_topic(const Checker *checker, const Plan *plan, const TopicPlan *topic);
void check_flow(const Checker *checker, const Plan *plan, const TopicPlan *topic);
void check_table(const Checker *checker, const Plan *plan, const TablePlan *table);
/* Reads the file again for its other environments. */
void check_environments(const Checker *checker, const Settings *settings);
