#include "table/part/merge_order.h"

#include <stdlib.h>

#include "table/part/index_writer.h"

#define MAX_BYTES_PER_PART (4 * MIB)

typedef struct {
    Batch keys;     /* some of the part's rows */
    size_t row;     /* the next of them */
    int64_t window; /* of that row */
    int64_t rows_read;
    size_t rows_per_read;
} Head;

struct MergeOrder {
    const MergeInputs *inputs;
    const TableIndex *index;
    PartList parts;
    size_t bytes_per_part;
    Head *heads;
    Head **heap; /* those that have rows left, the earliest row first; NULL before the first read */
    size_t heap_count;
};

MergeOrder *merge_order_new(const MergeInputs *inputs, const TableIndex *index,
                            const Schema *schema, size_t memory_bytes) {
    PartList parts = inputs->parts;
    MergeOrder *order = memory_zeroed(1, sizeof *order);
    *order = (MergeOrder){.inputs = inputs,
                          .index = index,
                          .parts = parts,
                          .bytes_per_part =
                              MIN_OF(MAX_OF(memory_bytes / parts.count, MERGE_ORDER_BYTES_PER_PART),
                                     MAX_BYTES_PER_PART),
                          .heads = memory_zeroed(parts.count, sizeof(Head))};
    Schema keys = key_schema_new(index, schema);
    for (size_t i = 0; i < parts.count; i++) {
        Head *head = &order->heads[i];
        head->keys = batch_new(&keys);
        head->rows_per_read = order->bytes_per_part / batch_row_bytes(&head->keys);
    }
    schema_free(&keys);
    return order;
}

void merge_order_free(MergeOrder *order) {
    for (size_t i = 0; i < order->parts.count; i++) {
        batch_free(&order->heads[i].keys);
    }
    free(order->heads);
    free((void *)order->heap);
    free(order);
}

static Status read_once(MergeOrder *order, Head *head, const Part *part, Error *error) {
    RowRange range = {head->rows_read,
                      MIN_OF(head->rows_read + (int64_t)head->rows_per_read, part->row_count)};
    ScanRequest request = {.batch = &head->keys,
                           .ranges = &range,
                           .range_count = 1,
                           .batch_bytes = order->bytes_per_part};
    PartReader *reader = merge_inputs_open(order->inputs, (size_t)(head - order->heads));
    Status status = part_scan_begin(reader, &request, error);
    if (status == STATUS_OK) {
        status = part_scan_next(reader, error);
    }
    ASSERT(status != STATUS_END);
    part_reader_free(reader);
    return status;
}

/* A scan overshoots its memory by up to a page of strings, which adds up over many parts. So long
 * attribute values are read again, fewer at a time. */
static Status read_keys(MergeOrder *order, Head *head, const Part *part, Error *error) {
    Batch *keys = &head->keys;
    Status status = read_once(order, head, part, error);
    while (status == STATUS_OK && keys->row_count > 1 &&
           batch_memory_bytes(keys) > 2 * order->bytes_per_part) {
        head->rows_per_read =
            MAX_OF(keys->row_count * order->bytes_per_part / batch_memory_bytes(keys), 1);
        Batch smaller = batch_new(&keys->schema);
        batch_free(keys);
        *keys = smaller;
        status = read_once(order, head, part, error);
    }
    head->row = 0;
    head->rows_read += (int64_t)keys->row_count;
    return status;
}

/* Makes `row` valid, or gives STATUS_END. */
static Status settle(MergeOrder *order, Head *head, Error *error) {
    if (UNLIKELY(head->row == head->keys.row_count)) {
        const Part *part = &order->parts.items[head - order->heads];
        if (head->rows_read == part->row_count) {
            batch_free(&head->keys);
            return STATUS_END;
        }
        if (read_keys(order, head, part, error) != STATUS_OK) {
            return error->status;
        }
    }
    head->window = floor_divide(head->keys.columns[0].integers[head->row],
                                order->index->attributes[0].duration_us);
    return STATUS_OK;
}

static inline bool comes_first(const Head *a, const Head *b) {
    if (a->window != b->window) {
        return a->window < b->window;
    }
    const Schema *schema = &a->keys.schema;
    for (size_t i = 1; i < schema->count; i++) {
        int order = cell_order(schema->fields[i].type, &a->keys.columns[i], a->row,
                               &b->keys.columns[i], b->row);
        if (order != 0) {
            return order < 0;
        }
    }
    int64_t a_us = a->keys.columns[0].integers[a->row];
    int64_t b_us = b->keys.columns[0].integers[b->row];
    return a_us != b_us ? a_us < b_us : a < b;
}

static void sift_down(MergeOrder *order, size_t place) {
    Head **heap = order->heap;
    Head *moving = heap[place];
    for (size_t child = 2 * place + 1; child < order->heap_count; child = 2 * place + 1) {
        child += child + 1 < order->heap_count && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], moving)) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = moving;
}

static Status build_heap(MergeOrder *order, Error *error) {
    order->heap = (Head **)memory_zeroed(order->parts.count, sizeof(Head *));
    for (size_t i = 0; i < order->parts.count; i++) {
        Status status = settle(order, &order->heads[i], error);
        if (status == STATUS_OK) {
            order->heap[order->heap_count++] = &order->heads[i];
        } else if (status != STATUS_END) {
            return status;
        }
    }
    for (size_t place = order->heap_count / 2; place-- > 0;) {
        sift_down(order, place);
    }
    return STATUS_OK;
}

Status merge_order_next(MergeOrder *order, uint32_t *parts, size_t row_count, Error *error) {
    if (order->parts.count == 1) {
        memset(parts, 0, row_count * sizeof *parts);
        return STATUS_OK;
    }
    if (order->heap == NULL && build_heap(order, error) != STATUS_OK) {
        return error->status;
    }
    for (size_t i = 0; i < row_count; i++) {
        ASSERT(order->heap_count > 0);
        Head *head = order->heap[0];
        parts[i] = (uint32_t)(head - order->heads);
        head->row++;
        Status status = settle(order, head, error);
        if (status == STATUS_END) {
            order->heap[0] = order->heap[--order->heap_count];
        } else if (status != STATUS_OK) {
            return status;
        }
        sift_down(order, 0);
    }
    return STATUS_OK;
}
