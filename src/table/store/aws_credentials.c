#include "table/store/aws_credentials.h"

#include "base/clock.h"
#include "base/logging.h"
#include "base/thread.h"
#include "table/store/aws_roles.h"

#define MARGIN_US (5 * US_PER_MINUTE)
#define REREAD_US US_PER_MINUTE
#define RETRY_US (10 * US_PER_SECOND)

struct AwsCredentials {
    const AwsSetup *setup;
    pthread_mutex_t mutex;
    Arena arena; /* of `keys` */
    AwsKeys keys;
    int64_t renew_us;
};

AwsCredentials *aws_credentials_new(const AwsSetup *setup) {
    AwsCredentials *credentials = memory_zeroed(1, sizeof *credentials);
    credentials->setup = setup;
    pthread_mutex_init(&credentials->mutex, NULL);
    return credentials;
}

/* A profile that the settings name goes before the variables, as `aws --profile` does. */
static Status read_keys(const AwsSetup *setup, Arena *arena, AwsKeys *keys, Error *error) {
    *keys = (AwsKeys){.access_key = aws_variable("AWS_ACCESS_KEY_ID", arena),
                      .secret_key = aws_variable("AWS_SECRET_ACCESS_KEY", arena),
                      .token = aws_variable("AWS_SESSION_TOKEN", arena),
                      .origin = "the AWS_* variables"};
    if (setup->settings.profile == NULL && (keys->access_key != NULL || keys->secret_key != NULL)) {
        return keys->access_key != NULL && keys->secret_key != NULL
                   ? STATUS_OK
                   : error_set(error, STATUS_USAGE, "%s is not set, though its partner is",
                               keys->access_key == NULL ? "AWS_ACCESS_KEY_ID"
                                                        : "AWS_SECRET_ACCESS_KEY");
    }
    AwsProfile profile;
    if (aws_profile_load(setup->profile, arena, &profile, error) != STATUS_OK) {
        return error->status;
    }
    *keys = (AwsKeys){.access_key = aws_profile_value(&profile, "aws_access_key_id"),
                      .secret_key = aws_profile_value(&profile, "aws_secret_access_key"),
                      .token = aws_profile_value(&profile, "aws_session_token"),
                      .origin = arena_format(arena, "the AWS profile \"%s\"", setup->profile)};
    if (keys->access_key != NULL && keys->secret_key != NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "there are no credentials for S3 in %s%s",
              setup->settings.profile == NULL ? "the AWS_* variables or " : "", keys->origin);
    return error_hint(error, "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or for a role set "
                             "s3.credentials to web_identity, container or instance");
}

static Status fetch(const AwsSetup *setup, Arena *arena, AwsKeys *keys, Error *error) {
    Status status = setup->settings.credentials == S3_CREDENTIALS_KEYS
                        ? read_keys(setup, arena, keys, error)
                        : aws_role_fetch(setup, arena, keys, error);
    if (status == STATUS_OK && (!aws_fits_header(keys->access_key) ||
                                (keys->token != NULL && !aws_fits_header(keys->token)))) {
        return error_set(error, STATUS_USAGE, "the credentials from %s hold a control character",
                         keys->origin);
    }
    return status;
}

static AwsKeys copy_keys(const AwsKeys *keys, Arena *arena) {
    return (AwsKeys){arena_string(arena, keys->access_key), arena_string(arena, keys->secret_key),
                     arena_string(arena, keys->token), arena_string(arena, keys->origin),
                     keys->expires_us};
}

/* Keys that are still good outlast a source that is down. */
static Status renew(AwsCredentials *self, Error *error) {
    Arena arena = {0};
    AwsKeys keys = {0};
    Status status = fetch(self->setup, &arena, &keys, error);
    int64_t now_us = clock_wall_us();
    if (status == STATUS_OK) {
        arena_free(&self->arena);
        self->keys = copy_keys(&keys, &self->arena);
        int64_t life_us = keys.expires_us - now_us;
        self->renew_us =
            now_us + (keys.expires_us == 0 ? REREAD_US : MAX_OF(life_us - MARGIN_US, life_us / 2));
    } else if (self->keys.access_key != NULL) {
        int64_t expires_us = self->keys.expires_us == 0 ? INT64_MAX : self->keys.expires_us;
        self->renew_us = MIN_OF(now_us + RETRY_US, expires_us);
        status = error->status = STATUS_UNAVAILABLE;
        if (now_us < expires_us) {
            logging_write(LOG_LEVEL_WARNING, "storage", "the present credentials stay in use: %s",
                          error->message);
            status = STATUS_OK;
        }
    }
    arena_free(&arena);
    return status;
}

Status aws_credentials_get(AwsCredentials *credentials, Arena *arena, AwsKeys *keys, Error *error) {
    pthread_mutex_lock(&credentials->mutex);
    Status status =
        clock_wall_us() >= credentials->renew_us ? renew(credentials, error) : STATUS_OK;
    *keys = copy_keys(&credentials->keys, arena);
    pthread_mutex_unlock(&credentials->mutex);
    return status;
}

static bool are_same(const AwsKeys *a, const AwsKeys *b) {
    return strcmp(a->access_key, b->access_key) == 0 && strcmp(a->secret_key, b->secret_key) == 0 &&
           strcmp(a->token == NULL ? "" : a->token, b->token == NULL ? "" : b->token) == 0;
}

bool aws_credentials_replace(AwsCredentials *credentials, Arena *arena, AwsKeys *keys) {
    Error ignored;
    pthread_mutex_lock(&credentials->mutex);
    bool has_others =
        !are_same(keys, &credentials->keys) ||
        (renew(credentials, &ignored) == STATUS_OK && !are_same(keys, &credentials->keys));
    *keys = copy_keys(&credentials->keys, arena);
    pthread_mutex_unlock(&credentials->mutex);
    return has_others;
}
