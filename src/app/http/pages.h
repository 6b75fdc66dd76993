/* The console's files. They hold none of the user's data, so they need no token. */
#pragma once

#include "app/http/message.h"

/* The code is 0 if the console has nothing at `path`. */
HttpReply pages_answer(const char *path);
