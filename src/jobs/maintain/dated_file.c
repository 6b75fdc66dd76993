#include "jobs/maintain/dated_file.h"

#include "base/instant_scan.h"

static bool scan_day(Scanner *scanner, int64_t *day) {
    const uint8_t *start = scanner->at;
    Date date;
    if (!scan_number(scanner, 4, 4, &date.year) || !scan_byte(scanner, '-') ||
        !scan_number(scanner, 2, 2, &date.month) || !scan_byte(scanner, '-') ||
        !scan_number(scanner, 2, 2, &date.day) || date.year < 1 || date.month < 1 ||
        date.month > 12) {
        return false;
    }
    *day = date_to_day(date);
    return slice_is(slice_between(start, scanner->at), day_text(*day).text);
}

bool dated_file_parse(const StoreEntry *entry, size_t depth, DatedFile *file) {
    const char *folder = entry->path;
    for (size_t i = 1; i < depth; i++) {
        folder = strchr(folder, '/');
        if (folder++ == NULL) {
            return false;
        }
    }
    Slice rest = slice_of_string(folder);
    Scanner scanner = {rest.data, rest.data + rest.size};
    if (!scan_day(&scanner, &file->day) || !scan_byte(&scanner, '/')) {
        return false;
    }
    const char *name = (const char *)scanner.at;
    const char *end = strstr(name, ".jsonl");
    if (end == NULL || strchr(name, '/') != NULL) {
        return false;
    }
    end += strlen(".jsonl");
    file->final_path_size = (size_t)(end - entry->path);
    int64_t start_us = file->day * US_PER_DAY;
    file->written_us = MAX_OF(start_us, MIN_OF(entry->modified_us, start_us + US_PER_DAY));
    return *end == '\0' || strcmp(strrchr(name, '.'), ".tmp") == 0;
}
