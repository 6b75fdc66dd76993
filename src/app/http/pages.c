#include "app/http/pages.h"

#include "app/http/embedded.h"

static const struct {
    const char *ending;
    const char *content_type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".json", "application/json"},
};

HttpReply pages_answer(const char *path) {
    Buffer name = {0};
    buffer_append_format(&name, "console%s", strcmp(path, "/") == 0 ? "/index.html" : path);
    Slice content = embedded_file(buffer_string(&name));
    const char *ending = strrchr(buffer_string(&name), '.');
    HttpReply reply = {0};
    for (size_t i = 0; i < COUNT_OF(types) && content.data != NULL && ending != NULL; i++) {
        if (strcmp(ending, types[i].ending) == 0) {
            reply = (HttpReply){.code = CODE_OK, .content_type = types[i].content_type};
            buffer_append_slice(&reply.body, content);
        }
    }
    buffer_free(&name);
    return reply;
}
