/* The head of an HTTP/1.0 or 1.1 request. Whatever a proxy in front could read in another way than
 * this server does is refused, as RFC 9112 allows. */
#pragma once

#include "app/http/message.h"

/* `head` is the request line and the header lines, each with its CRLF. STATUS_INVALID if it is not
 * well formed. */
MUST_CHECK Status request_head_parse(Slice head, Arena *arena, HttpRequest *request, Error *error);
