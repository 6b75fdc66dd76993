#include "app/cli/topic_guard.h"

#include "app/cli/terminal.h"
#include "base/logging.h"
#include "base/units.h"
#include "jobs/plan/apply.h"

Status topic_open_for_change(const Invocation *call, Stream **stream, Error *error) {
    const TopicDefinition *configured = settings_find_topic(call->settings, call->arguments[0]);
    if (configured != NULL && !configured->is_managed) {
        error_set(
            error, STATUS_USAGE,
            "topic \"%s\" is marked `managed: false` in %s, so it is never created or changed",
            configured->name, call->settings->file);
        return error_hint(error, "leave it to its owner, or remove that line");
    }
    return workspace_stream(call->workspace, stream, error);
}

static void warn_of_deletion(const Change *change, Arena *arena) {
    const Deletion *deletion = &change->deletion;
    if (deletion->records > 0) {
        logging_write(LOG_LEVEL_WARNING, "topic", "the change to topic \"%s\" deletes %s",
                      change->name, deletion_text(deletion, "records", arena));
    }
    if (deletion->held_records > 0) {
        logging_write(LOG_LEVEL_WARNING, "topic",
                      "the change to topic \"%s\" deletes %s records once they are not held",
                      change->name, units_count_text(deletion->held_records).text);
    }
    if (deletion->unread_count > 0) {
        logging_write(LOG_LEVEL_WARNING, "topic", "some of them are unread by %s",
                      unread_text(deletion, arena));
    }
    for (size_t i = 0; i < change->note_count; i++) {
        logging_write(LOG_LEVEL_WARNING, "topic", "%s", change->notes[i]);
    }
}

/* A limit can be lowered even when its effect cannot be foreseen: a disk may be filling up. */
Status topic_confirm_edits(const Invocation *call, Stream *stream, TopicSettingValues present,
                           Properties edits, Error *error) {
    LiveState live = {.stream = stream};
    Change change;
    bool is_foreseen =
        workspace_catalog_as_is(call->workspace, &live.catalog, error) == STATUS_OK &&
        changes_foresee_edits(&live, call->arguments[0], present, edits, call->arena, &change,
                              error) == STATUS_OK;
    if (is_foreseen) {
        warn_of_deletion(&change, call->arena);
    } else {
        logging_write_error(LOG_LEVEL_WARNING, "topic", error);
    }
    bool asks = (!is_foreseen || change_deletes(&change)) && !flag_is_set(call, "--dry-run");
    return asks ? terminal_confirm("Change it all the same?", flag_is_set(call, "--yes"), error)
                : STATUS_OK;
}
