#include "stream/broker/offset_journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/checksum.h"
#include "base/logging.h"
#include "stream/wire/codec.h"

#define MAGIC "VARVEGRP"
enum { FORMAT_VERSION = 1, MAGIC_BYTES = 8, FRAMING_BYTES = 8, MAX_FILE_BYTES = 1 << 30 };

typedef struct {
    int32_t size_bytes;
    int32_t crc;
} Framing;

/* clang-format off */
static const WireLayout framing_layout = WIRE_LAYOUT(Framing,
    WIRE_FIELD(Framing, size_bytes),
    WIRE_FIELD(Framing, crc));

static const WireLayout group_offset_layout = WIRE_LAYOUT(GroupOffset,
    WIRE_FIELD(GroupOffset, topic),
    WIRE_FIELD(GroupOffset, incarnation),
    WIRE_FIELD(GroupOffset, partition),
    WIRE_FIELD(GroupOffset, offset),
    WIRE_FIELD(GroupOffset, leader_epoch),
    WIRE_FIELD(GroupOffset, metadata));

static const WireLayout change_layout = WIRE_LAYOUT(OffsetChange,
    WIRE_FIELD(OffsetChange, kind),
    WIRE_FIELD(OffsetChange, group),
    WIRE_FIELD(OffsetChange, protocol_type),
    WIRE_LIST(OffsetChange, offsets, offset_count, group_offset_layout));
/* clang-format on */

static const WireVersion fixed = {0};
static const WireVersion flexible = {.is_flexible = true};

void offset_journal_encode(Buffer *entries, const OffsetChange *change) {
    Buffer body = {0};
    wire_write(&body, &change_layout, flexible, change);
    wire_write(entries, &framing_layout, fixed,
               &(Framing){(int32_t)body.size, (int32_t)checksum_crc32c(buffer_slice(&body))});
    buffer_append_slice(entries, buffer_slice(&body));
    buffer_free(&body);
}

/* Takes the first entry off `*rest`. False if it is bad. */
static bool replay_entry(Slice *rest, OffsetReplay *replay, void *context) {
    Arena arena = {0};
    WireReader reader = {.rest = *rest, .arena = &arena, .items_left = SIZE_MAX};
    Framing framing;
    wire_read(&reader, &framing_layout, fixed, &framing);
    size_t size_bytes = (uint32_t)framing.size_bytes;
    if (reader.problem != NULL || size_bytes > reader.rest.size) {
        return false;
    }
    reader.rest.size = size_bytes;
    if (checksum_crc32c(reader.rest) != (uint32_t)framing.crc) {
        return false;
    }
    OffsetChange change;
    wire_read(&reader, &change_layout, flexible, &change);
    if (reader.problem == NULL) {
        replay(context, &change);
        *rest = slice_between(rest->data + FRAMING_BYTES + size_bytes, rest->data + rest->size);
    }
    arena_free(&arena);
    return reader.problem == NULL;
}

static Status take_header(const char *path, Slice *rest, Error *error) {
    size_t magic_bytes = MIN_OF(rest->size, MAGIC_BYTES);
    WireReader reader = {.rest = slice_of(rest->data + magic_bytes, rest->size - magic_bytes)};
    int32_t version;
    wire_read(&reader, &wire_int32_layout, fixed, &version);
    if (reader.problem != NULL || !slice_is(slice_of(rest->data, magic_bytes), MAGIC)) {
        error_set(error, STATUS_CORRUPT, "%s does not begin as a file of group offsets does", path);
        return error_hint(error, "move it away to start without the consumer groups' offsets");
    }
    if (version != FORMAT_VERSION) {
        error_set(error, STATUS_UNSUPPORTED,
                  "%s has format version %d, and this Varve reads version %d", path, version,
                  FORMAT_VERSION);
        return error_hint(error, "use the Varve that wrote it, or a newer one");
    }
    *rest = reader.rest;
    return STATUS_OK;
}

/* Named after its contents, so that finding the same damage again makes no second copy. */
static Status set_aside(const OffsetJournal *journal, Slice bad, Error *error) {
    char *path = string_format("%s.bad-%016" PRIx64, journal->path, checksum_xxh3(bad));
    Status status = durable_file_write(path, bad, DURABLE_REPLACE, error);
    if (status == STATUS_OK) {
        logging_write(
            LOG_LEVEL_WARNING, "broker",
            "%s has a bad entry at byte %" PRIu64
            ", so groups go on from the offsets before it; the %zu bytes from there are kept in %s",
            journal->path, journal->size_bytes, bad.size, path);
    }
    free(path);
    return status;
}

static Status replay_file(OffsetJournal *journal, Slice contents, OffsetReplay *replay,
                          void *context, Error *error) {
    Slice rest = contents;
    if (take_header(journal->path, &rest, error) != STATUS_OK) {
        return error->status;
    }
    for (bool is_good = true; is_good && rest.size > 0;) {
        is_good = replay_entry(&rest, replay, context);
    }
    journal->size_bytes = contents.size - rest.size;
    if (rest.size > 0 && set_aside(journal, rest, error) != STATUS_OK) {
        return error->status;
    }
    if (file_open(&journal->file, journal->path, O_WRONLY, error) != STATUS_OK) {
        return error->status;
    }
    if (rest.size > 0 && file_truncate(&journal->file, journal->size_bytes, error) != STATUS_OK) {
        return error->status;
    }
    /* A process that was killed may have left entries unsynced, and holds will now rely on them. */
    return file_sync(&journal->file, error);
}

Status offset_journal_open(OffsetJournal *journal, const char *directory, OffsetReplay *replay,
                           void *context, Error *error) {
    *journal = (OffsetJournal){.path = string_format("%s/group-offsets", directory)};
    Buffer contents = {0};
    buffer_reserve(&contents, 1);
    Status status = file_read_all(journal->path, MAX_FILE_BYTES, &contents, error);
    if (status == STATUS_OK) {
        status = replay_file(journal, buffer_slice(&contents), replay, context, error);
    } else if (status == STATUS_NOT_FOUND) {
        status = STATUS_OK;
    }
    buffer_free(&contents);
    return status;
}

void offset_journal_close(OffsetJournal *journal) {
    file_close(&journal->file);
    free(journal->path);
}

bool offset_journal_can_append(const OffsetJournal *journal) {
    return file_is_open(&journal->file);
}

Status offset_journal_append(OffsetJournal *journal, Slice entries, Error *error) {
    if (file_write_at(&journal->file, journal->size_bytes, entries, error) != STATUS_OK ||
        file_sync(&journal->file, error) != STATUS_OK) {
        file_close(&journal->file);
        return error->status;
    }
    journal->size_bytes += entries.size;
    return STATUS_OK;
}

Status offset_journal_rewrite(OffsetJournal *journal, Slice entries, Error *error) {
    file_close(&journal->file);
    Buffer contents = {0};
    buffer_append_string(&contents, MAGIC);
    wire_write(&contents, &wire_int32_layout, fixed, &(int32_t){FORMAT_VERSION});
    buffer_append_slice(&contents, entries);
    journal->size_bytes = contents.size;
    Status status =
        durable_file_write(journal->path, buffer_slice(&contents), DURABLE_REPLACE, error);
    buffer_free(&contents);
    return status == STATUS_OK ? file_open(&journal->file, journal->path, O_WRONLY, error) : status;
}
