#include "stream/log/producers.h"

#include <stdlib.h>

Producer producer_first_seen(const BatchHeader *batch, int64_t now_ms) {
    return (Producer){.id = batch->producer_id,
                      .epoch = batch->producer_epoch,
                      .next_sequence = batch->base_sequence,
                      .last_arrival_ms = now_ms};
}

SequenceVerdict producer_judge(const Producer *producer, const BatchHeader *batch,
                               int64_t *base_offset) {
    if (batch->producer_epoch < producer->epoch) {
        return SEQUENCE_STALE_EPOCH;
    }
    if (batch->producer_epoch > producer->epoch) {
        return batch->base_sequence == 0 ? SEQUENCE_NEXT : SEQUENCE_OUT_OF_ORDER;
    }
    for (int64_t i = 0; i < producer->recent_count; i++) {
        const RecentBatch *recent = &producer->recent[i];
        if (recent->base_sequence == batch->base_sequence &&
            recent->record_count == batch->record_count) {
            *base_offset = recent->base_offset;
            return SEQUENCE_REPEATED;
        }
    }
    return batch->base_sequence == producer->next_sequence ? SEQUENCE_NEXT : SEQUENCE_OUT_OF_ORDER;
}

void producer_advance(Producer *producer, const BatchHeader *batch, int64_t now_ms) {
    int64_t kept = batch->producer_epoch == producer->epoch
                       ? MIN_OF(producer->recent_count, PRODUCER_RECENT_BATCHES - 1)
                       : 0;
    memmove(&producer->recent[1], &producer->recent[0], (size_t)kept * sizeof(RecentBatch));
    producer->recent[0] =
        (RecentBatch){batch->base_sequence, batch->record_count, batch->base_offset};
    producer->recent_count = kept + 1;
    producer->epoch = batch->producer_epoch;
    /* Sequences wrap from 2^31 - 1 to 0. */
    producer->next_sequence = ((int64_t)batch->base_sequence + batch->record_count) & INT32_MAX;
    producer->last_arrival_ms = now_ms;
}

ProducerTable producers_copy(const ProducerTable *table) {
    if (table->count == 0) {
        return (ProducerTable){0};
    }
    Producer *items = memory_resize(NULL, table->count, sizeof *items);
    return (ProducerTable){memcpy(items, table->items, table->count * sizeof *items), table->count,
                           table->count};
}

void producers_free(ProducerTable *table) {
    free(table->items);
    *table = (ProducerTable){0};
}

static size_t place_of(const ProducerTable *table, int64_t id) {
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (table->items[middle].id < id) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const Producer *producers_find(const ProducerTable *table, int64_t id) {
    size_t place = place_of(table, id);
    return place < table->count && table->items[place].id == id ? &table->items[place] : NULL;
}

static void make_room(ProducerTable *table, int64_t now_ms) {
    size_t kept = 0;
    size_t idlest = 0;
    for (size_t i = 0; i < table->count; i++) {
        if (now_ms - table->items[i].last_arrival_ms > PRODUCER_EXPIRY_MS) {
            continue;
        }
        table->items[kept] = table->items[i];
        if (table->items[kept].last_arrival_ms < table->items[idlest].last_arrival_ms) {
            idlest = kept;
        }
        kept++;
    }
    if (kept == PRODUCERS_MAX) {
        kept--;
        memmove(&table->items[idlest], &table->items[idlest + 1],
                (kept - idlest) * sizeof(Producer));
    }
    table->count = kept;
    table->items = memory_grow(table->items, &table->capacity, kept + 1, sizeof(Producer));
}

void producers_put(ProducerTable *table, const Producer *producer) {
    if (producers_find(table, producer->id) == NULL) {
        make_room(table, producer->last_arrival_ms);
        size_t place = place_of(table, producer->id);
        memmove(&table->items[place + 1], &table->items[place],
                (table->count++ - place) * sizeof(Producer));
        table->items[place] = *producer;
    } else {
        table->items[place_of(table, producer->id)] = *producer;
    }
}
