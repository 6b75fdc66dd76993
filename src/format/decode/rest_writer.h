/* Builds one row's `_rest`: a JSON object with the values that fit no column, nested as they were
 * in the record. A zeroed writer is ready. */
#pragma once

#include "format/decode/member_tree.h"

/* A copy of this, put back, forgets what was added since. */
typedef struct {
    size_t size;
    const Member *open; /* the innermost object that is not closed yet; NULL before the first */
} RestMark;

typedef struct {
    Buffer text;
    const Member *open;
} RestWriter;

void rest_writer_add(RestWriter *rest, const Member *member, Slice value);
/* Closes the object. Null if nothing was added. */
Slice rest_writer_finish(RestWriter *rest);

static inline RestMark rest_writer_mark(const RestWriter *rest) {
    return (RestMark){rest->text.size, rest->open};
}

static inline void rest_writer_rewind(RestWriter *rest, RestMark mark) {
    rest->text.size = mark.size;
    rest->open = mark.open;
}
