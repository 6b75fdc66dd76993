/* The keys that requests are signed with. Only the source that the settings name is ever asked. */
#pragma once

#include "table/store/aws_setup.h"

typedef struct {
    const char *access_key;
    const char *secret_key;
    const char *token;  /* or NULL */
    const char *origin; /* for messages: "the AWS_* variables" */
    int64_t expires_us; /* or 0 */
} AwsKeys;

/* Keeps the keys, and renews them before they expire. Threads may share it. */
typedef struct AwsCredentials AwsCredentials;

/* `setup` must outlast it. Nothing is read or asked yet. */
NEVER_NULL AwsCredentials *aws_credentials_new(const AwsSetup *setup);
MUST_CHECK Status aws_credentials_get(AwsCredentials *credentials, Arena *arena, AwsKeys *keys,
                                      Error *error);
/* After S3 has refused `keys`: asks the source again. True if it has others, which replace them. */
bool aws_credentials_replace(AwsCredentials *credentials, Arena *arena, AwsKeys *keys);
