#include "jobs/archive/import.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/fault.h"
#include "base/logging.h"
#include "jobs/archive/reject_file.h"
#include "stream/client/admin.h"
#include "table/catalog/leases.h"

/* Longer than a producer waits for the broker. A lease whose holder died is free at once. */
#define LEASE_US (10 * US_PER_MINUTE)
#define RENEW_LEASE_US US_PER_SECOND
#define STRETCH_BYTES (16 * MIB)
#define SETTLE_POLL_US (20 * US_PER_MS)
#define SETTLE_EXPLAIN_US US_PER_SECOND
#define SETTLE_TIMEOUT_US (2 * US_PER_MINUTE)
#define READ_TIMEOUT_US (60 * US_PER_SECOND)
#define BATCH_ROOM_BYTES (64 * KIB)
enum { STRETCH_RECORDS = 100000, PROGRESS_RECORDS = 256 };

typedef struct {
    const ImportJob *job;
    ImportFile *file;
    Arena arena;
    const char *name; /* of the lease, and of each run's producer */
    Lease lease;
    int64_t renewed_us;
    TopicState topic;
    Settling settling;
    ImportSender sender;
    InputRecord next; /* the file's first record that is not known to be in the topic */
    bool has_next;
    int64_t records_passed; /* those before `next` */
    int64_t skipped_at_checkpoint;
} Run;

Status import_prepare_topic(const ImportJob *job, Error *error) {
    const char *topic = job->table->definition.topic;
    Arena arena = {0};
    TopicSettingValues settings = {0};
    Status status = stream_describe_topic(job->context.stream, topic, &arena, &settings, error);
    for (size_t i = 0; i < settings.count && status == STATUS_OK; i++) {
        const TopicSettingValue *setting = &settings.items[i];
        if (strcmp(setting->name, "max.message.bytes") == 0 && setting->is_default &&
            job->table->owns_topic) {
            Property change = {
                setting->name,
                arena_format(&arena, "%zu", ARCHIVE_MAX_RECORD_BYTES + BATCH_ROOM_BYTES)};
            status = stream_alter_topic(job->context.stream, topic, (Properties){&change, 1},
                                        ADMIN_APPLY, error);
        } else if (strcmp(setting->name, "message.timestamp.type") == 0 &&
                   strcmp(setting->value, "LogAppendTime") == 0) {
            error_set(error, STATUS_USAGE,
                      "topic \"%s\" replaces the timestamps by which an import resumes "
                      "(message.timestamp.type=LogAppendTime)",
                      topic);
            status = error_hint(error, "use `varve produce`, or import into another table");
        }
    }
    arena_free(&arena);
    return status;
}

static Status interrupted(const Run *run, Error *error) {
    error_set(error, STATUS_CANCELLED, "the import of %s was interrupted", run->file->name);
    return error_hint(error, "the same command goes on from there");
}

static Status read_next(Run *run, Error *error) {
    run->records_passed += run->has_next;
    Status status = input_next(run->file->input, &run->next, error);
    run->has_next = status == STATUS_OK;
    if (status == STATUS_CORRUPT) {
        run->file->damage = *error;
    } else if (status != STATUS_OK && status != STATUS_END) {
        return status;
    }
    ArchiveProgress progress = run->job->progress;
    if (run->records_passed % PROGRESS_RECORDS == 0 && progress.report != NULL &&
        !progress.report(progress.context, (int64_t)input_bytes_read(run->file->input), 0)) {
        return interrupted(run, error);
    }
    return STATUS_OK;
}

/* Passes over a record that an earlier run dealt with. */
static Status pass_next(Run *run, Error *error) {
    if (!import_can_send(&run->sender, &run->next, (Slice){0}) &&
        import_send(&run->sender, &run->next, (OutgoingRecord){0}, error) != STATUS_OK) {
        return error->status;
    }
    return read_next(run, error);
}

static Status cannot_resume(const Run *run, const char *cause, Error *error) {
    error_set(error, STATUS_CONFLICT, "the interrupted import of %s cannot be resumed: %s",
              run->file->name, cause);
    return error_hint(
        error, "--again imports the whole file, also the records that table \"%s\" has already",
        run->job->table->definition.name);
}

static const char RECORDS_HAVE_LEFT[] = "its last records have left the topic";

static bool has_lost_checkpoint(const Run *run) {
    const ImportRecord *import = &run->file->record;
    return run->topic.partitions[import->partition].start_offset > import->next_offset;
}

static Status match_chunk(Run *run, const StreamChunk *chunk, Error *error) {
    ImportRecord *import = &run->file->record;
    if (chunk->is_gap) {
        return cannot_resume(run, RECORDS_HAVE_LEFT, error);
    }
    for (const Record *record = chunk->records; record < chunk->records + chunk->record_count;
         record++) {
        if (record->timestamp_ms != import->timestamp_ms) {
            continue;
        }
        while (run->has_next && !import_can_send(&run->sender, &run->next, (Slice){0})) {
            if (pass_next(run, error) != STATUS_OK) {
                return error->status;
            }
        }
        if (run->has_next && import_is_same_record(record->value, run->next.value) &&
            read_next(run, error) != STATUS_OK) {
            return error->status;
        }
    }
    import->next_offset = chunk->next_offset;
    return STATUS_OK;
}

static Status match_to_end(Run *run, Error *error) {
    Stream *stream = run->job->context.stream;
    const ImportRecord *import = &run->file->record;
    if (stream_topic_state(stream, run->topic.name, &run->arena, &run->topic, error) != STATUS_OK) {
        return error->status;
    }
    if (has_lost_checkpoint(run)) {
        return cannot_resume(run, RECORDS_HAVE_LEFT, error);
    }
    StreamReader *reader;
    if (stream_reader_open_partition(stream, &run->topic, import->partition, import->next_offset,
                                     &reader, error) != STATUS_OK) {
        return error->status;
    }
    Status status = STATUS_OK;
    while (status == STATUS_OK &&
           import->next_offset < run->topic.partitions[import->partition].end_offset) {
        StreamChunk chunk;
        status = stream_reader_next(reader, READ_TIMEOUT_US, &chunk, error);
        if (status == STATUS_OK) {
            status = match_chunk(run, &chunk, error);
        } else if (status == STATUS_END) {
            status = error_set(error, STATUS_UNAVAILABLE,
                               "topic \"%s\" does not deliver its records", run->topic.name);
        }
    }
    stream_reader_close(reader);
    return status;
}

/* STATUS_CONFLICT, with the reason, while the wait must go on. */
typedef Status Readiness(Run *run, Error *error);

static Status await(Run *run, Readiness *check, const char *what, Error *error) {
    ArchiveProgress progress = run->job->progress;
    int64_t began_us = clock_steady_us();
    for (bool has_explained = false;; clock_sleep_us(SETTLE_POLL_US)) {
        Status status = check(run, error);
        if (status != STATUS_CONFLICT) {
            return status;
        }
        int64_t waited_us = clock_steady_us() - began_us;
        if (waited_us >= SETTLE_TIMEOUT_US) {
            error_prefix(error, "gave up waiting for %s of %s", what, run->file->name);
            return error_hint(error, "the same command goes on from there");
        }
        if (waited_us >= SETTLE_EXPLAIN_US && !has_explained) {
            has_explained = true;
            logging_write(LOG_LEVEL_WARNING, "import", "waiting for %s of %s: %s", what,
                          run->file->name, error->message);
        }
        if (progress.report != NULL && !progress.report(progress.context, 0, 0)) {
            return interrupted(run, error);
        }
    }
}

/* What an earlier run sent last may still be in a socket, in a queue or waiting for its sync. */
static Status check_earlier_runs(Run *run, Error *error) {
    run->settling.topic = run->topic.name;
    run->settling.partition = run->file->record.partition;
    run->settling.producer_name = run->name;
    return stream_check_settled(run->job->context.stream, &run->settling, error);
}

/* Kafka confirms a transaction before readers can see it, and the archiver would stop short. */
static Status check_readable(Run *run, Error *error) {
    const ImportRecord *import = &run->file->record;
    Arena arena = {0};
    TopicState now;
    Status status =
        stream_topic_state(run->job->context.stream, run->topic.name, &arena, &now, error);
    if (status == STATUS_OK && uuid_equal(now.incarnation, import->incarnation) &&
        now.partitions[import->partition].end_offset < import->next_offset) {
        status = error_set(error, STATUS_CONFLICT,
                           "a transaction is open at offset %" PRId64 " of partition %d",
                           now.partitions[import->partition].end_offset, import->partition);
    }
    arena_free(&arena);
    return status;
}

static Status catch_up(Run *run, Error *error) {
    while (run->has_next && run->records_passed < run->file->record.records_done) {
        if (pass_next(run, error) != STATUS_OK) {
            return error->status;
        }
    }
    if (run->has_next && match_to_end(run, error) != STATUS_OK) {
        return error->status;
    }
    run->file->records_resumed = run->records_passed;
    return STATUS_OK;
}

static Status renew_lease(Run *run, Error *error) {
    if (clock_steady_us() - run->renewed_us < RENEW_LEASE_US) {
        return STATUS_OK;
    }
    run->renewed_us = clock_steady_us();
    return catalog_renew_lease(run->job->context.catalog, &run->lease, LEASE_US, error);
}

/* Compressing costs more time than it saves, unless the archiver too is waiting for the disk. */
static void spare_disk_or_processor(const Run *run) {
    stream_producer_allow_compression(run->sender.producer,
                                      !import_archiving_is_busy(run->job->archiving));
}

static Status checkpoint(Run *run, Error *error) {
    Catalog *catalog = run->job->context.catalog;
    ImportRecord *import = &run->file->record;
    ProducerTotals totals;
    /* The records still on their way must be the file's latest, with no skipped one among them. */
    bool may_lag = run->has_next && run->sender.skipped == run->skipped_at_checkpoint;
    run->skipped_at_checkpoint = run->sender.skipped;
    if ((may_lag ? stream_producer_confirm : stream_producer_flush)(run->sender.producer, &totals,
                                                                    error) != STATUS_OK) {
        return error->status;
    }
    int code = fault_point("import.checkpoint", run->file->name);
    if (code != 0) {
        return error_from_errno(error, code, "cannot checkpoint the import of %s", run->file->name);
    }
    import->records_done = run->records_passed - (run->sender.sent - totals.acknowledged);
    import->next_offset = MAX_OF(import->next_offset, totals.last_offset + 1);
    if (renew_lease(run, error) != STATUS_OK ||
        catalog_checkpoint_import(catalog, import, error) != STATUS_OK) {
        return error->status;
    }
    spare_disk_or_processor(run);
    import_archiving_advance(run->job->archiving, import);
    if (run->has_next) {
        import_archiving_start(run->job->archiving);
    }
    return STATUS_OK;
}

static Status send_stretch(Run *run, Error *error) {
    const ImportRecord *import = &run->file->record;
    OutgoingRecord envelope = {.timestamp_ms = import->timestamp_ms,
                               .has_partition = true,
                               .partition = import->partition};
    size_t size_bytes = 0;
    for (size_t count = 0; run->has_next && count < STRETCH_RECORDS && size_bytes < STRETCH_BYTES;
         count++) {
        int code = fault_point("import.record", run->file->name);
        if (code != 0) {
            return error_from_errno(error, code, "cannot import %s", run->file->name);
        }
        size_bytes += run->next.value.size;
        if (import_send(&run->sender, &run->next, envelope, error) != STATUS_OK ||
            read_next(run, error) != STATUS_OK) {
            return error->status;
        }
    }
    return checkpoint(run, error);
}

/* Why an unfinished import cannot go on, or NULL. */
static const char *obstacle(const Run *run) {
    const ImportRecord *import = &run->file->record;
    if (!uuid_equal(import->incarnation, run->topic.incarnation)) {
        return "its topic has been created anew";
    }
    if (import->reading_hash != (int64_t)run->job->reading_hash) {
        return "it was begun with other input flags, which it needs again";
    }
    /* A file that was sent whole needs nothing from the topic, and the files after it may have
     * pushed it out. Only reading it tells, and then it is too late to begin again. */
    return run->job->again && has_lost_checkpoint(run) ? RECORDS_HAVE_LEFT : NULL;
}

static Status find_or_begin(Run *run, bool *resumes, Error *error) {
    const ImportJob *job = run->job;
    ImportFile *file = run->file;
    Status status = catalog_find_import(job->context.catalog, job->table->id, file->hash_text,
                                        &file->record, error);
    if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        return status;
    }
    if (status == STATUS_OK) {
        file->was_imported_before = file->record.finished && !job->again;
        *resumes = !file->record.finished && obstacle(run) == NULL;
        if (file->was_imported_before || *resumes) {
            return STATUS_OK;
        }
        if (!job->again) {
            return cannot_resume(run, obstacle(run), error);
        }
    }
    int32_t partition = (int32_t)(file->content_hash % (uint64_t)run->topic.partition_count);
    file->record = (ImportRecord){.table_id = job->table->id,
                                  .content_hash = file->hash_text,
                                  .reading_hash = (int64_t)job->reading_hash,
                                  .incarnation = run->topic.incarnation,
                                  .partition = partition,
                                  .next_offset = run->topic.partitions[partition].end_offset};
    return catalog_begin_import(job->context.catalog, &file->record, error);
}

static Status produce_under_lease(Run *run, Error *error) {
    Stream *stream = run->job->context.stream;
    ProducerOptions options = {.topic = run->job->table->definition.topic,
                               .is_gapless = true,
                               .is_cancelled = run->job->is_cancelled,
                               .name = run->name,
                               .is_bulk = true};
    bool resumes = false;
    if (stream_topic_state(stream, options.topic, &run->arena, &run->topic, error) != STATUS_OK ||
        find_or_begin(run, &resumes, error) != STATUS_OK) {
        return error->status;
    }
    if (run->file->was_imported_before) {
        return STATUS_OK;
    }
    if ((resumes && await(run, check_earlier_runs, "the earlier import", error) != STATUS_OK) ||
        stream_producer_open(stream, &options, &run->sender.producer, error) != STATUS_OK ||
        read_next(run, error) != STATUS_OK ||
        (resumes && (catch_up(run, error) != STATUS_OK || checkpoint(run, error) != STATUS_OK))) {
        return error->status;
    }
    spare_disk_or_processor(run);
    while (run->has_next) {
        if (send_stretch(run, error) != STATUS_OK) {
            return error->status;
        }
    }
    return await(run, check_readable, "the records", error);
}

Status import_produce(const ImportJob *job, ImportFile *file, Error *error) {
    Run run = {.job = job, .file = file, .sender.file_name = file->name};
    snprintf(file->hash_text, sizeof file->hash_text, "%016" PRIx64, file->content_hash);
    run.name =
        arena_format(&run.arena, "import/%s/%s", uuid_text(job->table->uuid).text, file->hash_text);
    Status status = catalog_take_lease(job->context.catalog, run.name, LEASE_US, &run.lease, error);
    if (status == STATUS_CONFLICT) {
        error_prefix(error, "%s is being imported into table \"%s\" already", file->name,
                     job->table->definition.name);
    } else if (status == STATUS_OK) {
        status = produce_under_lease(&run, error);
        stream_producer_close(run.sender.producer);
        Error release_error;
        if (catalog_release_lease(job->context.catalog, &run.lease, &release_error) != STATUS_OK &&
            status == STATUS_OK) {
            *error = release_error;
            status = error->status;
        }
    }
    file->records_skipped = run.sender.skipped;
    arena_free(&run.arena);
    return status;
}

static Status count_reject(void *context, const Reject *reject, Error *error) {
    (void)error;
    ImportFile *file = context;
    const ImportRecord *import = &file->record;
    file->rejects += reject->record.timestamp_ms == import->timestamp_ms &&
                     reject->partition == import->partition &&
                     reject->record.offset >= import->first_offset &&
                     reject->record.offset < import->next_offset;
    return STATUS_OK;
}

/* Not from what the archiver did: a server may have done part of it, and the topic may have other
 * producers. */
static Status count_outcomes(const ImportJob *job, ImportFile *file, Error *error) {
    Arena arena = {0};
    RejectFileList files = {0};
    SourceRange sent = {.incarnation = file->record.incarnation,
                        .partition = file->record.partition,
                        .first_offset = file->record.first_offset,
                        .next_offset = file->record.next_offset};
    Status status =
        catalog_load_reject_files(job->context.catalog, job->table->id, &arena, &files, error);
    for (size_t i = 0; i < files.count && status == STATUS_OK; i++) {
        if (sources_overlap(files.items[i].sources, files.items[i].source_count, sent)) {
            status =
                reject_file_read(job->context.store, &files.items[i], count_reject, file, error);
        }
    }
    file->rows = file->record.records_done - file->records_skipped - file->rejects;
    arena_free(&arena);
    return status;
}

Status import_finish(const ImportJob *job, ImportFile *file, Error *error) {
    if (file->was_imported_before) {
        return STATUS_OK;
    }
    if (count_outcomes(job, file, error) != STATUS_OK) {
        return error->status;
    }
    Status status = catalog_finish_import(job->context.catalog, &file->record, error);
    if (status == STATUS_OK && !file->was_imported_before) {
        logging_audit("import", "imported %s into table \"%s\"", file->name,
                      job->table->definition.name);
    }
    /* A second run that found everything sent may have finished it first. */
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}
