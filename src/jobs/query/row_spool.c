#include "jobs/query/row_spool.h"

#include <stdlib.h>

#include "format/parquet/writer.h"

void row_spool_free(RowSpool *spool) {
    file_close(&spool->file);
    free(spool->pieces);
    *spool = (RowSpool){0};
}

static Status append(void *context, Slice bytes, Error *error) {
    RowSpool *spool = context;
    spool->size_bytes += bytes.size;
    return file_write_at(&spool->file, spool->size_bytes - bytes.size, bytes, error);
}

static Status write_piece(RowSpool *spool, const Batch *batch, SpoolPiece *piece, Error *error) {
    if (!file_is_open(&spool->file) && file_open_temporary(&spool->file, error) != STATUS_OK) {
        return error->status;
    }
    ParquetWriter *writer = parquet_writer_new(&batch->schema, (ParquetSink){append, spool});
    Status status = parquet_writer_add(writer, batch, NULL, batch->row_count, error);
    if (status == STATUS_OK) {
        status = parquet_writer_finish(writer, &piece->footer_checksum, error);
    }
    parquet_writer_free(writer);
    return status;
}

Status row_spool_add(RowSpool *spool, const Batch *batch, Error *error) {
    SpoolPiece piece = {.position = spool->size_bytes, .first_row = spool->row_count};
    if (write_piece(spool, batch, &piece, error) != STATUS_OK) {
        return error_hint(error, "set TMPDIR to a directory with room");
    }
    piece.size_bytes = spool->size_bytes - piece.position;
    spool->pieces =
        memory_grow(spool->pieces, &spool->piece_capacity, spool->piece_count + 1, sizeof piece);
    spool->pieces[spool->piece_count++] = piece;
    spool->row_count += (int64_t)batch->row_count;
    return STATUS_OK;
}

static Status read_piece(void *context, uint64_t position, void *into, size_t size, Error *error) {
    const SpoolReader *reader = context;
    return file_read_at(&reader->spool->file, reader->position + position, into, size, error);
}

Status spool_reader_open(SpoolReader *reader, const RowSpool *spool, size_t piece,
                         const ScanRequest *request, Error *error) {
    const SpoolPiece *chosen = &spool->pieces[piece];
    *reader = (SpoolReader){.spool = spool, .position = chosen->position};
    ParquetSource source = {.name = spool->file.path,
                            .size_bytes = chosen->size_bytes,
                            .footer_checksum = &chosen->footer_checksum,
                            .read = read_piece,
                            .context = reader};
    if (parquet_reader_open(&reader->reader, source, error) != STATUS_OK) {
        return error->status;
    }
    return parquet_scan_begin(&reader->reader, request, &reader->scan, error);
}

void spool_reader_close(SpoolReader *reader) {
    parquet_scan_free(reader->scan);
    parquet_reader_close(&reader->reader);
    *reader = (SpoolReader){0};
}
