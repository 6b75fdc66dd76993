#include "stream/client/segment_list.h"

#include "stream/client/request.h"

Status stream_list_segments(Stream *stream, const char *topic, int32_t partition, int64_t offset,
                            Arena *arena, SegmentListing *listing, Error *error) {
    ListSegmentsRequest request = {topic, partition, offset};
    if (request_send(stream, (StreamCall){API_LIST_SEGMENTS, ANY_NODE, &request, listing}, arena,
                     error) != STATUS_OK) {
        return error->status;
    }
    return request_outcome(listing->error_code, NULL, "topic", topic, error);
}
