#include "jobs/archive/table_share.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/logging.h"

#define WARN_EVERY_US US_PER_MINUTE

/* It is not the group that shows the table's lag, whose offsets are set from outside, as Kafka
 * allows only while a group has no members. The table's uuid keeps the workers of two catalogs
 * apart, who would otherwise each archive half of the topic. */
static char *group_name(const Table *table) {
    return string_format("varve.%s.%s.workers-%.8s", table->definition.project,
                         table->definition.name, uuid_text(table->uuid).text);
}

Status table_share_poll(TableShare *share, Stream *stream, const Table *table, ShareChange *change,
                        Error *error) {
    Status status = STATUS_OK;
    *change = SHARE_UNCHANGED;
    if (share->membership == NULL) {
        char *group = group_name(table);
        status = membership_join(stream, group, table->definition.topic, &share->membership, error);
        free(group);
        share->warn_at_us = clock_steady_us() + WARN_EVERY_US;
    }
    if (status != STATUS_OK || membership_poll(share->membership, 0, change, error) != STATUS_OK) {
        table_share_leave(share);
        return error->status;
    }
    if (*change != SHARE_UNCHANGED) {
        share->is_granted = *change == SHARE_GRANTED;
        share->warn_at_us = clock_steady_us() + WARN_EVERY_US;
    } else if (!share->is_granted && clock_steady_us() >= share->warn_at_us) {
        share->warn_at_us = clock_steady_us() + WARN_EVERY_US;
        logging_write(LOG_LEVEL_WARNING, "archiver",
                      "table \"%s\" waits to be given its share of topic \"%s\"",
                      table->definition.name, table->definition.topic);
    }
    if (*change == SHARE_GRANTED) {
        Arena scratch = {0};
        logging_write(LOG_LEVEL_INFO, "archiver", "table \"%s\": this worker has partitions %s",
                      table->definition.name, membership_share_text(share->membership, &scratch));
        arena_free(&scratch);
    }
    return STATUS_OK;
}

void table_share_leave(TableShare *share) {
    membership_leave(share->membership);
    *share = (TableShare){0};
}
