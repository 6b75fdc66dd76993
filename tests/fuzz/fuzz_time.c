/* A time, and after a line break a format for it. One that is read is printed and read again. */
#include "base/instant_parse.h"
#include "fuzz.h"

static void parse(const InstantParser *parser, Slice text) {
    int64_t instant_us = 0;
    int64_t again_us = 0;
    if (instant_is_valid(instant_parse(parser, text, &instant_us))) {
        ASSERT(instant_us >= INSTANT_MIN_US && instant_us <= INSTANT_MAX_US);
        InstantText printed = instant_text(instant_us);
        ASSERT(instant_parse(NULL, slice_of_string(printed.text), &again_us) == INSTANT_EXACT);
        ASSERT(again_us == instant_us);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Slice rest = slice_of(data, size);
    Slice time = take_until(&rest, '\n');
    uint8_t *copy = exact_copy(time);
    char *format = text_copy(rest);
    TimeSpelling spelling = {.format = format[0] != '\0' ? format : NULL,
                             .zone = size % 8 == 0 ? "America/Sao_Paulo" : NULL};
    InstantParser *parser = NULL;
    if (instant_parser_new(&spelling, &parser, &(Error){0}) == STATUS_OK) {
        parse(parser, slice_of(copy, time.size));
        instant_parser_free(parser);
    }
    free(format);
    free(copy);
    return 0;
}
