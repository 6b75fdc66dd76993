/* Puts a file's records into a table's topic exactly once, however often it is interrupted.
 *
 * The catalog keeps an import record for each table and content. All of a file's records go to
 * one partition, in order and without gaps, with one timestamp that is this import's alone. After
 * each stretch the record is checkpointed: so many acknowledged records are before this offset.
 * Whatever was sent after the checkpoint is found again by reading the topic from there, and
 * counting the records that have the timestamp and are the file's next, once the broker says that
 * no more of them can come. A lease keeps out a
 * second run. The record is marked finished only once the table has the rows. */
#pragma once

#include "jobs/archive/import_archiving.h"
#include "jobs/archive/import_send.h"
#include "table/catalog/imports.h"

typedef struct {
    ArchiveContext context;
    const Table *table;
    uint64_t reading_hash;      /* of the options that turn a file into records */
    bool again;                 /* begin anew if the content was imported, or cannot be resumed */
    ArchiveProgress progress;   /* in bytes of the file, with no total */
    bool (*is_cancelled)(void); /* ends a wait for the broker; may be NULL */
    ImportArchiving *archiving;
} ImportJob;

/* Set the first three fields and leave the rest zero. */
typedef struct {
    const char *name;
    Input *input;
    uint64_t content_hash;

    char hash_text[17];
    ImportRecord record;
    bool was_imported_before;
    int64_t records_resumed; /* were in the topic already */
    int64_t records_skipped; /* too large */
    int64_t rows;            /* these two are of the whole file, and set by import_finish */
    int64_t rejects;
    Error damage; /* unless STATUS_OK, why the file could not be read to its end */
} ImportFile;

/* Lets a topic that was made for the table take the largest records that the archiver does. */
MUST_CHECK Status import_prepare_topic(const ImportJob *job, Error *error);
/* Fault points: import.record (before each), import.checkpoint (before each). */
MUST_CHECK Status import_produce(const ImportJob *job, ImportFile *file, Error *error);
/* To be called once the topic has been archived. */
MUST_CHECK Status import_finish(const ImportJob *job, ImportFile *file, Error *error);
