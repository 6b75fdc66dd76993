#include "table/catalog/job_runs.h"

#include "table/catalog/transaction.h"

Status catalog_load_schedule(Catalog *catalog, const char *job, int64_t *served_us, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(&transaction, "SELECT served_us FROM schedules WHERE job = $1",
                                  WITH(as_text(job)));
    if (rows_next(&rows)) {
        *served_us = rows_integer(&rows);
    } else {
        transaction_fail(&transaction, STATUS_NOT_FOUND, "%s has not been scheduled yet", job);
    }
    return transaction_end(&transaction);
}

static void store_schedule(Transaction *transaction, const char *job, int64_t served_us) {
    transaction_run(
        transaction,
        "INSERT INTO schedules VALUES ($1, $2) ON CONFLICT (job) DO UPDATE SET served_us = $2",
        WITH(as_text(job), as_integer(served_us)));
}

Status catalog_store_schedule(Catalog *catalog, const char *job, int64_t served_us, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    store_schedule(&transaction, job, served_us);
    return transaction_end(&transaction);
}

Status catalog_record_run(Catalog *catalog, const JobRun *run, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    int64_t number =
        1 + transaction_integer(&transaction,
                                "SELECT coalesce(max(run_number), 0) FROM job_runs WHERE job = $1",
                                WITH(as_text(run->job)));
    transaction_run(&transaction, "INSERT INTO job_runs VALUES ($1, $2, $3, $4, $5, $6)",
                    WITH(as_text(run->job), as_integer(number), as_integer(run->started_us),
                         as_integer(run->finished_us), as_integer(run->has_failed),
                         as_text(run->result)));
    transaction_run(&transaction, "DELETE FROM job_runs WHERE job = $1 AND run_number <= $2",
                    WITH(as_text(run->job), as_integer(number - JOB_RUNS_KEPT)));
    store_schedule(&transaction, run->job, run->finished_us);
    return transaction_end(&transaction);
}

Status catalog_load_runs(Catalog *catalog, Arena *arena, JobRunList *runs, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    Rows rows = transaction_query(&transaction,
                                  "SELECT job, started_us, finished_us, has_failed, result FROM "
                                  "job_runs ORDER BY started_us DESC, run_number DESC",
                                  NO_PARAMETERS);
    JobRun *items = NULL;
    size_t count = 0;
    size_t capacity = 0;
    while (rows_next(&rows)) {
        items = arena_grow(arena, items, &capacity, count + 1, sizeof *items);
        JobRun *run = &items[count++];
        run->job = arena_string(arena, rows_text(&rows));
        run->started_us = rows_integer(&rows);
        run->finished_us = rows_integer(&rows);
        run->has_failed = rows_integer(&rows) != 0;
        run->result = arena_string(arena, rows_text(&rows));
    }
    *runs = (JobRunList){items, count};
    return transaction_end(&transaction);
}
