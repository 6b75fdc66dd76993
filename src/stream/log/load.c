#include "stream/log/load.h"

#include "base/logging.h"
#include "stream/log/checkpoint.h"
#include "stream/log/metadata.h"
#include "stream/log/recovery.h"

static bool is_temporary(const char *name) {
    const char *extension = strrchr(name, '.');
    return extension != NULL && strcmp(extension, ".tmp") == 0;
}

/* Lists a directory, having removed the files that a crash left half-written. */
static Status list_tidied(const char *directory, Arena *arena, DirectoryListing *listing,
                          Error *error) {
    if (directory_list(directory, arena, listing, error) != STATUS_OK) {
        return error->status;
    }
    size_t kept = 0;
    for (size_t i = 0; i < listing->count; i++) {
        if (!is_temporary(listing->names[i])) {
            listing->names[kept++] = listing->names[i];
        } else if (file_remove(arena_format(arena, "%s/%s", directory, listing->names[i]), error) !=
                   STATUS_OK) {
            logging_write_error(LOG_LEVEL_WARNING, LOG_COMPONENT, error);
        }
    }
    listing->count = kept;
    return STATUS_OK;
}

static bool lists(DirectoryListing listing, const char *name) {
    for (size_t i = 0; i < listing.count; i++) {
        if (strcmp(listing.names[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static Status recover_topic(LogTopic *topic, Error *error) {
    Status status = checkpoint_load(topic, error);
    topic->is_checkpoint_damaged = status == STATUS_CORRUPT;
    if (status != STATUS_OK && status != STATUS_CORRUPT) {
        return status;
    }
    for (int32_t i = 0; i < topic->partition_count; i++) {
        if (topic->is_checkpoint_damaged) {
            partition_stop(topic->partitions[i], error);
            topic->partitions[i]->is_end_unknown = true;
        } else {
            recovery_at_open(topic->partitions[i]);
        }
    }
    return STATUS_OK;
}

static Status load_topic(Log *log, const char *directory, Arena *arena, Error *error) {
    DirectoryListing listing;
    if (list_tidied(directory, arena, &listing, error) != STATUS_OK) {
        return error->status;
    }
    if (listing.count == 0 || lists(listing, DELETED_FILE)) {
        metadata_remove_topic(directory);
        return STATUS_OK;
    }
    TopicDefinition definition;
    if (metadata_read_topic(directory, arena, &definition, error) != STATUS_OK) {
        return error->status;
    }
    const LogTopic *twin = map_get(&log->topics, slice_of_string(definition.name));
    if (twin != NULL) {
        error_set(error, STATUS_CORRUPT, "both %s and %s hold topic \"%s\"", twin->directory,
                  directory, twin->name);
        return error_hint(error, "move one of them away");
    }
    LogTopic *topic = topic_new(log, directory, &definition);
    map_put(&log->topics, slice_of_string(topic->name), topic);
    return recover_topic(topic, error);
}

/* A directory of topics without log.json is refused: its producer ids would be given out again. */
static Status load_identity(Log *log, Arena *arena, Error *error) {
    DirectoryListing listing;
    if (directory_create(log->directory, error) != STATUS_OK ||
        list_tidied(log->directory, arena, &listing, error) != STATUS_OK) {
        return error->status;
    }
    Status status =
        metadata_read_log(log->directory, &log->identity, &log->next_producer_id, error);
    if (status == STATUS_NOT_FOUND && !lists(listing, TOPICS_DIRECTORY)) {
        log->identity = uuid_random();
        status = metadata_write_log(log->directory, log->identity, 0, error);
    }
    log->producer_id_limit = log->next_producer_id;
    return status;
}

/* Other files, such as a desktop leaves, are none of the log's business. */
static bool is_topic_directory(const char *name) {
    size_t size = strlen(name);
    size_t uuid_size = sizeof(UuidText) - 1;
    Uuid uuid;
    return size > uuid_size && uuid_parse(slice_of(name + size - uuid_size, uuid_size), &uuid);
}

Status log_load(Log *log, Error *error) {
    Arena arena = {0};
    DirectoryListing listing = {0};
    Status status = load_identity(log, &arena, error);
    if (status == STATUS_OK) {
        status = directory_create(log->topics_directory, error);
    }
    /* An earlier run may have ended between making a name here and syncing it. */
    if (status == STATUS_OK) {
        status = directory_sync(log->directory, error);
    }
    if (status == STATUS_OK) {
        status = directory_list(log->topics_directory, &arena, &listing, error);
    }
    for (size_t i = 0; i < listing.count && status == STATUS_OK; i++) {
        if (is_topic_directory(listing.names[i])) {
            status = load_topic(
                log, arena_format(&arena, "%s/%s", log->topics_directory, listing.names[i]), &arena,
                error);
        }
    }
    arena_free(&arena);
    if (status == STATUS_NOT_FOUND) {
        status = error->status = STATUS_CORRUPT;
    }
    return status;
}
