#include "stream/broker/reply_sending.h"

static size_t send_bytes(Channel *channel, const Request *request, size_t end,
                         ReplyProgress *progress) {
    const Request *next = request->next;
    bool has_more = progress->sent_pieces < request->piece_count ||
                    (next != NULL && next->is_finished && next->reply.size > 0);
    size_t sent = channel_send(
        channel, slice_of(request->reply.data + progress->sent_bytes, end - progress->sent_bytes),
        has_more);
    progress->sent_bytes += sent;
    return sent;
}

static size_t send_piece(Channel *channel, const LogRange *range, ReplyProgress *progress) {
    size_t sent = channel_send_file(channel, range->descriptor,
                                    (off_t)(range->position + progress->sent_piece_bytes),
                                    range->size_bytes - progress->sent_piece_bytes);
    progress->sent_piece_bytes += sent;
    if (progress->sent_piece_bytes == range->size_bytes) {
        progress->sent_piece_bytes = 0;
        progress->sent_pieces++;
    }
    return sent;
}

bool reply_send(Channel *channel, const Request *request, ReplyProgress *progress) {
    while (!channel->has_ended) {
        const FilePiece *piece = progress->sent_pieces < request->piece_count
                                     ? &request->pieces[progress->sent_pieces]
                                     : NULL;
        size_t end = piece != NULL ? piece->splice.position : request->reply.size;
        if (piece == NULL && progress->sent_bytes == end) {
            break;
        }
        size_t sent = progress->sent_bytes < end ? send_bytes(channel, request, end, progress)
                                                 : send_piece(channel, &piece->range, progress);
        if (sent == 0 && !channel->has_ended) {
            return false;
        }
    }
    *progress = (ReplyProgress){0};
    return true;
}
