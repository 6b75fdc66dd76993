/* generate TEMPLATE OUTPUT: fills in @VERSION@ and the line @COMMANDS@, in the language that the
 * output's name gives. */
#include "base/file.h"
#include "base/logging.h"
#include "generator.h"

static Generator *generator_for(const char *path) {
    const char *extension = strrchr(path, '.');
    ASSERT(extension != NULL);
    return strcmp(extension, ".bash") == 0  ? append_bash_table
           : strcmp(extension, ".zsh") == 0 ? append_zsh_table
                                            : append_man_page;
}

static bool take(const char **text, const char *prefix) {
    bool matches = strncmp(*text, prefix, strlen(prefix)) == 0;
    *text += matches ? strlen(prefix) : 0;
    return matches;
}

int main(int argc, char **argv) {
    ASSERT(argc == 3);
    Buffer template = {0};
    Buffer out = {0};
    Arena arena = {0};
    Error error;
    Status status = file_read_all(argv[1], MIB, &template, &error);
    for (const char *rest = buffer_string(&template); *rest != '\0';) {
        if (take(&rest, "@COMMANDS@\n")) {
            generator_for(argv[2])(&out, &arena);
        } else if (take(&rest, "@VERSION@")) {
            buffer_append_string(&out, VARVE_VERSION);
        } else {
            buffer_append_byte(&out, (uint8_t)*rest++);
        }
    }
    if (status != STATUS_OK ||
        durable_file_write(argv[2], buffer_slice(&out), DURABLE_REPLACE, &error) != STATUS_OK) {
        status = error.status;
        logging_write_error(LOG_LEVEL_ERROR, "generate", &error);
    }
    buffer_free(&template);
    buffer_free(&out);
    arena_free(&arena);
    return status != STATUS_OK;
}
