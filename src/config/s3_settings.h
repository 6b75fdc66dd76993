/* The `s3:` block. Whatever it leaves out comes from the AWS_* variables and the shared files. */
#pragma once

#include <stdint.h>

typedef enum { S3_ADDRESSING_AUTO, S3_ADDRESSING_PATH, S3_ADDRESSING_VIRTUAL } S3Addressing;

typedef enum {
    S3_CREDENTIALS_KEYS, /* the variables, then the shared files */
    S3_CREDENTIALS_WEB_IDENTITY,
    S3_CREDENTIALS_CONTAINER,
    S3_CREDENTIALS_INSTANCE,
} S3CredentialSource;

/* A zeroed one is an absent block. */
typedef struct {
    const char *endpoint;
    const char *region;
    const char *profile;
    const char *credentials_endpoint; /* where a role's keys are asked for */
    int64_t timeout_us;
    S3Addressing addressing;
    S3CredentialSource credentials;
} S3Settings;
