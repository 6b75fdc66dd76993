/* The files that embed.cmake compiles into the program. */
#pragma once

#include "base/slice.h"

typedef struct {
    const char *name; /* relative to this folder */
    Slice content;
} EmbeddedFile;

/* Ends with a zeroed one. */
extern const EmbeddedFile embedded_files[];

/* A null slice if there is no such file. */
static inline Slice embedded_file(const char *name) {
    const EmbeddedFile *file = embedded_files;
    while (file->name != NULL && strcmp(file->name, name) != 0) {
        file++;
    }
    return file->content;
}
