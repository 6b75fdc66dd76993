/* Where S3 is and how to reach it: the `s3:` block, then the AWS_* variables, then the profile. */
#pragma once

#include "base/arena.h"
#include "config/s3_settings.h"

typedef struct {
    S3Settings settings; /* with `region` always set, and `endpoint` NULL only for AWS itself */
    const char *profile;
    const char *ca_file; /* or NULL */
    int max_attempts;
} AwsSetup;

MUST_CHECK Status aws_setup_load(const S3Settings *settings, Arena *arena, AwsSetup *setup,
                                 Error *error);
/* The service's own address at AWS, in the setup's region. */
const char *aws_public_endpoint(const AwsSetup *setup, const char *service, Arena *arena);

/* Without the white space around it. */
const char *aws_trimmed(Slice text, Arena *arena);
/* Trimmed. NULL if the variable is unset or empty. */
const char *aws_variable(const char *name, Arena *arena);

typedef struct AwsProfileEntry AwsProfileEntry;

/* One profile's lines of the shared config and credentials files. */
typedef struct {
    bool is_found;
    const AwsProfileEntry *last;
} AwsProfile;

/* A file that is absent has no profiles. */
MUST_CHECK Status aws_profile_load(const char *name, Arena *arena, AwsProfile *profile,
                                   Error *error);
/* Or NULL. A nested key is "s3.addressing_style". */
const char *aws_profile_value(const AwsProfile *profile, const char *key);
