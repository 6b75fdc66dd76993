/* Archives a table on a thread of its own while an import is still filling its topic. It rests at
 * the import's checkpoint, so that retention keeps what a resumed import has to read. */
#pragma once

#include "jobs/archive/archiver.h"
#include "table/catalog/imports.h"

typedef struct ImportArchiving ImportArchiving;

/* `context` and `table` must outlive it. */
ImportArchiving *import_archiving_new(const ArchiveContext *context, const Table *table);
/* Drops what has not been committed. Takes NULL. */
void import_archiving_free(ImportArchiving *archiving);

/* Starts the thread, unless it has been. Without it, all is left to the finish. */
void import_archiving_start(ImportArchiving *archiving);
/* Lets it archive up to the checkpoint of `import`. */
void import_archiving_advance(ImportArchiving *archiving, const ImportRecord *import);
/* Whether it has records to archive, and so a use for the processor. */
bool import_archiving_is_busy(ImportArchiving *archiving);
/* As archive_once, on the caller's thread, going on from what the other has gathered. That stops at
 * any failure, and leaves it to this to try again and to report. */
MUST_CHECK Status import_archiving_finish(ImportArchiving *archiving, ArchiveProgress progress,
                                          Error *error);
