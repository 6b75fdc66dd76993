/* Topics that are on their way to more partitions and a lower retention.bytes. A row says where a
 * topic is going; how far it has come is read from the topic itself. */
#pragma once

#include "table/catalog/leases.h"

typedef struct {
    const char *topic;
    Uuid incarnation;
    int32_t old_partitions;
    int32_t new_partitions;
    int64_t old_limit_bytes; /* retention.bytes; -1 for none */
    int64_t new_limit_bytes;
    int64_t total_bytes; /* the new limit over all partitions, before it was rounded */
    int64_t started_us;
    const char *waits_for; /* as last seen */
} Repartition;

typedef struct {
    const Repartition *items;
    size_t count;
} RepartitionList;

/* By topic. */
MUST_CHECK Status catalog_list_repartitions(Catalog *catalog, Arena *arena, RepartitionList *list,
                                            Error *error);
/* `*found` is NULL if the topic has none. */
MUST_CHECK Status catalog_find_repartition(Catalog *catalog, const char *topic, Arena *arena,
                                           const Repartition **found, Error *error);

/* These give STATUS_CONFLICT, changing nothing, if the lease is lost. */
MUST_CHECK Status catalog_store_repartition(Catalog *catalog, const Lease *lease,
                                            const Repartition *repartition, Error *error);
MUST_CHECK Status catalog_remove_repartition(Catalog *catalog, const Lease *lease,
                                             const char *topic, Error *error);
