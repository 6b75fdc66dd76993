/* The partition vacuum: compares each table's catalog entries with its storage, deletes what
 * nothing refers to any more, and repairs what is damaged. docs/merge-and-vacuum.md has the rules.
 *
 * Fault points, with the path as subject: vacuum.planned, vacuum.cancelled (a reservation),
 * vacuum.released (a retired part's entry), vacuum.deleted, and those of repair.h. */
#pragma once

#include "jobs/archive/archiver.h"
#include "jobs/maintain/finding.h"

typedef struct {
    int64_t grace_us;
    bool is_forced;        /* may give up any number of parts */
    bool adopts_deleted;   /* also a lost part that a deletion could not reach */
    bool checks_checksums; /* reads every live part, rather than comparing sizes */
    /* Where the context has no stream: called if a repair needs the topic. */
    Status (*open_stream)(void *context, Stream **stream, Error *error);
    void *stream_context;
} PartitionVacuumOptions;

/* Of every table in the catalog. STATUS_CONFLICT while another runs. STATUS_CORRUPT, having
 * changed nothing, if storage does not look like this catalog's or too much would be given up;
 * also, having done the rest, if a part was given up as lost. */
MUST_CHECK Status partition_vacuum(const ArchiveContext *context, PartitionVacuumOptions options,
                                   const VacuumRun *run, Error *error);
