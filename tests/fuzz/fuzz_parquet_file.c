/* A Parquet file whose footer goes unchecked, as when a catalog is rebuilt. */
#include "format/parquet/scan.h"
#include "fuzz.h"

static Status read_range(void *file, uint64_t position, void *into, size_t size, Error *error) {
    (void)error;
    const Slice *bytes = file;
    ASSERT(position <= bytes->size && size <= bytes->size - position);
    memcpy(into, bytes->data + position, size);
    return STATUS_OK;
}

static void read_everything(ParquetReader *reader) {
    Batch batch = batch_new(&reader->footer.schema);
    ParquetScan *scan = NULL;
    Error error;
    Status status = STATUS_OK;
    for (size_t i = 0; i < batch.schema.count && status == STATUS_OK; i++) {
        PageStatistics pages;
        status = parquet_page_statistics(reader, batch.schema.fields[i].id, &pages, &error);
    }
    status = parquet_scan_begin(reader, &(ScanRequest){.batch = &batch}, &scan, &error);
    /* A file without columns can claim any number of rows. */
    for (int step = 0; step < 100 && status == STATUS_OK; step++) {
        status = parquet_scan_next(scan, &error);
    }
    parquet_scan_free(scan);
    batch_free(&batch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Slice bytes = slice_of(data, size);
    ParquetSource source = {
        .name = "file", .size_bytes = size, .read = read_range, .context = &bytes};
    ParquetReader reader;
    if (parquet_reader_open(&reader, source, &(Error){0}) == STATUS_OK) {
        read_everything(&reader);
    }
    parquet_reader_close(&reader);
    return 0;
}
