/* A role's temporary keys: for a web identity from STS, or from a container's or an instance's
 * metadata service. No such service's address is built in: the user names it. */
#pragma once

#include "table/store/aws_credentials.h"

MUST_CHECK Status aws_role_fetch(const AwsSetup *setup, Arena *arena, AwsKeys *keys, Error *error);
/* Whether the text is free of control characters, which would end a header. */
bool aws_fits_header(const char *text);
