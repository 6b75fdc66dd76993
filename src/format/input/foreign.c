#include "format/input/foreign.h"

#include "base/text.h"

#define EXPORT "export its rows as CSV or JSON Lines"
#define UNPACK "unpack it first; only gzip and zstd are read directly"
#define SAVE_AS "save the sheet as CSV"
#define READS "Varve reads JSON, JSON Lines, GeoJSON, CSV and TSV"
#define BYTES(text) text, sizeof(text) - 1

typedef struct {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *contains; /* further on; or NULL */
    const char *what;
    const char *advice;
} Signature;

static const Signature SIGNATURES[] = {
    {0, BYTES("PAR1\x15"), NULL, "a Parquet file", EXPORT},
    {0, BYTES("ARROW1\0"), NULL, "an Arrow file", EXPORT},
    {0, BYTES("Obj\x01"), NULL, "an Avro container file", EXPORT},
    {0, BYTES("SQLite format 3\0"), NULL, "an SQLite database", EXPORT},
    {0, BYTES("PK\x03\x04"), "xl/workbook", "an Excel spreadsheet", SAVE_AS},
    {0, BYTES("PK\x03\x04"), "xl/worksheets", "an Excel spreadsheet", SAVE_AS},
    {0, BYTES("PK\x03\x04"), "opendocument.spreadsheet", "a spreadsheet", SAVE_AS},
    {0, BYTES("PK\x03\x04"), NULL, "a zip archive", UNPACK},
    {0, BYTES("\xd0\xcf\x11\xe0"), NULL, "an Excel spreadsheet or other Office file", SAVE_AS},
    {257, BYTES("ustar\0"), NULL, "a tar archive", UNPACK},
    {257, BYTES("ustar  \0"), NULL, "a tar archive", UNPACK},
    {4, BYTES("1AY&SY"), NULL, "bzip2 data", UNPACK},
    {0, BYTES("\3757zXZ\0"), NULL, "xz data", UNPACK},
    {0, BYTES("7z\xbc\xaf"), NULL, "a 7-Zip archive", UNPACK},
    {0, BYTES("\x04\x22\x4d\x18"), NULL, "LZ4 data", UNPACK},
    {0, BYTES("\x1f\x8b"), NULL, "compressed twice", "unpack it once first"},
    {0, BYTES("%PDF-"), NULL, "a PDF document", READS},
};

static Status refuse(const char *name, const char *what, const char *advice, Error *error) {
    error_set(error, STATUS_INVALID, "%s is %s, not a file of events", name, what);
    return error_hint(error, "%s", advice);
}

Status foreign_check_signature(Slice start, const char *name, Error *error) {
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++) {
        const Signature *sign = &SIGNATURES[i];
        if (start.size >= sign->offset + sign->size &&
            memcmp(start.data + sign->offset, sign->bytes, sign->size) == 0 &&
            (sign->contains == NULL ||
             memmem(start.data, start.size, sign->contains, strlen(sign->contains)) != NULL)) {
            return refuse(name, sign->what, sign->advice, error);
        }
    }
    return STATUS_OK;
}

Status foreign_check_text(Slice start, const char *name, Error *error) {
    static const char *const MARKUP[] = {"<?xml", "<!doctype", "<html"};
    for (size_t i = 0; i < COUNT_OF(MARKUP); i++) {
        Slice mark = slice_of_string(MARKUP[i]);
        if (text_equal_ignoring_case(slice_of(start.data, MIN_OF(start.size, mark.size)), mark)) {
            return refuse(name, "XML or HTML", READS, error);
        }
    }
    /* JSON Lines with a stretch of garbage, as a crash leaves them, are still JSON Lines. */
    if (start.size > 1 && memcmp(start.data, "{\"", 2) == 0) {
        return STATUS_OK;
    }
    size_t size = MIN_OF(start.size, 64 * KIB);
    size_t controls = 0;
    for (size_t i = 0; i < size; i++) {
        controls += start.data[i] < '\t' || (start.data[i] > '\r' && start.data[i] < 0x1a);
    }
    return controls > 2 && controls * 50 > size
               ? refuse(name, "binary data", READS "; if it is text, give its --encoding", error)
               : STATUS_OK;
}
