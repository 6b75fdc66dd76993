#include "table/store/aws_setup.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/http_client.h"
#include "base/text.h"
#include "base/units.h"

enum { DEFAULT_ATTEMPTS = 6, MAX_ATTEMPTS = 100 };

#define DEFAULT_TIMEOUT_US (10 * US_PER_SECOND)
#define MAX_FILE_BYTES (4 * MIB)

struct AwsProfileEntry {
    const char *key;
    const char *value;
    const AwsProfileEntry *previous;
};

const char *aws_trimmed(Slice text, Arena *arena) {
    while (text.size > 0 && text.data[0] <= ' ') {
        text = slice_of(text.data + 1, text.size - 1);
    }
    while (text.size > 0 && text.data[text.size - 1] <= ' ') {
        text.size--;
    }
    return arena_copy(arena, text);
}

const char *aws_variable(const char *name, Arena *arena) {
    const char *value = getenv(name);
    value = value == NULL ? "" : aws_trimmed(slice_of_string(value), arena);
    return *value == '\0' ? NULL : value;
}

/* The config file's heading is [profile NAME], but for the default profile. */
static bool is_heading_of(const char *line, const char *name, bool is_config, Arena *arena) {
    const char *heading = aws_trimmed(slice_of(line + 1, strcspn(line + 1, "]")), arena);
    if (is_config && strncmp(heading, "profile ", strlen("profile ")) == 0) {
        heading = aws_trimmed(slice_of_string(heading + strlen("profile ")), arena);
    } else if (is_config && strcmp(heading, "default") != 0) {
        return false;
    }
    return strcmp(heading, name) == 0;
}

static void read_lines(const char *text, const char *name, bool is_config, Arena *arena,
                       AwsProfile *profile) {
    bool is_inside = false;
    const char *parent = NULL;
    for (const char *end = text; *text != '\0'; text = end + (*end != '\0')) {
        end = strchrnul(text, '\n');
        const char *line = aws_trimmed(slice_of(text, (size_t)(end - text)), arena);
        const char *equals = strchr(line, '=');
        if (*line == '[') {
            is_inside = is_heading_of(line, name, is_config, arena);
            profile->is_found |= is_inside;
            parent = NULL;
        } else if (is_inside && equals != NULL && *line != '#' && *line != ';') {
            const char *key = aws_trimmed(slice_of(line, (size_t)(equals - line)), arena);
            const char *value = aws_trimmed(slice_of_string(equals + 1), arena);
            if (parent != NULL && (*text == ' ' || *text == '\t')) {
                key = arena_format(arena, "%s.%s", parent, key);
            } else {
                parent = *value == '\0' ? key : NULL;
            }
            AwsProfileEntry *entry = arena_zeroed(arena, 1, sizeof *entry);
            *entry = (AwsProfileEntry){key, value, profile->last};
            profile->last = entry;
        }
    }
}

static Status read_file(const char *name, bool is_config, Arena *arena, AwsProfile *profile,
                        Error *error) {
    const char *path =
        aws_variable(is_config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE", arena);
    if (path == NULL) {
        path = is_config ? "~/.aws/config" : "~/.aws/credentials";
    }
    if (strncmp(path, "~/", 2) == 0) {
        const char *home = getenv("HOME");
        if (home == NULL) {
            return STATUS_OK;
        }
        path = arena_format(arena, "%s%s", home, path + 1);
    }
    Buffer text = {0};
    Status status = file_read_all(path, MAX_FILE_BYTES, &text, error);
    if (status == STATUS_OK) {
        read_lines(buffer_string(&text), name, is_config, arena, profile);
    }
    buffer_free(&text);
    return status == STATUS_OK || status == STATUS_NOT_FOUND ? STATUS_OK
                                                             : (error->status = STATUS_USAGE);
}

Status aws_profile_load(const char *name, Arena *arena, AwsProfile *profile, Error *error) {
    *profile = (AwsProfile){0};
    return read_file(name, true, arena, profile, error) == STATUS_OK
               ? read_file(name, false, arena, profile, error)
               : error->status;
}

const char *aws_profile_value(const AwsProfile *profile, const char *key) {
    for (const AwsProfileEntry *entry = profile->last; entry != NULL; entry = entry->previous) {
        if (text_equal_ignoring_case(slice_of_string(entry->key), slice_of_string(key))) {
            return *entry->value == '\0' ? NULL : entry->value;
        }
    }
    return NULL;
}

static const char *either(const char *first, const char *second) {
    return first != NULL ? first : second;
}

static Status choose_endpoint(const AwsProfile *profile, Arena *arena, S3Settings *settings,
                              Error *error) {
    const char *url = either(either(settings->endpoint, aws_variable("AWS_ENDPOINT_URL_S3", arena)),
                             either(aws_variable("AWS_ENDPOINT_URL", arena),
                                    aws_profile_value(profile, "endpoint_url")));
    if (url == NULL) {
        return STATUS_OK;
    }
    size_t size = strlen(url);
    while (size > 0 && url[size - 1] == '/') {
        size--;
    }
    url = settings->endpoint = arena_copy(arena, slice_of(url, size));
    if ((strncmp(url, "http://", strlen("http://")) == 0 ||
         strncmp(url, "https://", strlen("https://")) == 0) &&
        strpbrk(url, "@?# ") == NULL) {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "the S3 endpoint \"%s\" is not a plain http:// or https:// URL",
              http_url_shown(url).text);
    return error_hint(error, "write it like https://s3.example.com:9000, without credentials");
}

static Status choose_region(const AwsProfile *profile, Arena *arena, S3Settings *settings,
                            Error *error) {
    const char *region = either(
        either(settings->region, aws_variable("AWS_REGION", arena)),
        either(aws_variable("AWS_DEFAULT_REGION", arena), aws_profile_value(profile, "region")));
    region = settings->region = either(region, "us-east-1");
    size_t size =
        strspn(region, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    if (size > 0 && region[size] == '\0') {
        return STATUS_OK;
    }
    error_set(error, STATUS_USAGE, "\"%s\" is not the name of a region",
              text_excerpt(slice_of_string(region)).text);
    return error_hint(error, "write it like eu-west-1");
}

Status aws_setup_load(const S3Settings *settings, Arena *arena, AwsSetup *setup, Error *error) {
    const char *name = either(settings->profile, aws_variable("AWS_PROFILE", arena));
    *setup = (AwsSetup){.settings = *settings, .profile = either(name, "default")};
    AwsProfile profile;
    if (aws_profile_load(setup->profile, arena, &profile, error) != STATUS_OK ||
        choose_endpoint(&profile, arena, &setup->settings, error) != STATUS_OK ||
        choose_region(&profile, arena, &setup->settings, error) != STATUS_OK) {
        return error->status;
    }
    if (!profile.is_found && strcmp(setup->profile, "default") != 0) {
        error_set(error, STATUS_USAGE, "there is no AWS profile \"%s\"",
                  text_excerpt(slice_of_string(setup->profile)).text);
        return error_hint(error, "check s3.profile or AWS_PROFILE, and ~/.aws/credentials");
    }
    const char *style = either(aws_profile_value(&profile, "s3.addressing_style"), "");
    if (settings->addressing == S3_ADDRESSING_AUTO && strcmp(style, "path") == 0) {
        setup->settings.addressing = S3_ADDRESSING_PATH;
    } else if (settings->addressing == S3_ADDRESSING_AUTO && strcmp(style, "virtual") == 0) {
        setup->settings.addressing = S3_ADDRESSING_VIRTUAL;
    }
    if (settings->timeout_us == 0) {
        setup->settings.timeout_us = DEFAULT_TIMEOUT_US;
    }
    setup->ca_file =
        either(aws_variable("AWS_CA_BUNDLE", arena), aws_profile_value(&profile, "ca_bundle"));
    const char *attempts = either(aws_variable("AWS_MAX_ATTEMPTS", arena),
                                  aws_profile_value(&profile, "max_attempts"));
    int64_t count = DEFAULT_ATTEMPTS;
    if (attempts != NULL &&
        units_parse_integer(attempts, 1, MAX_ATTEMPTS, &count, error) != STATUS_OK) {
        return error_prefix(error, "AWS_MAX_ATTEMPTS");
    }
    setup->max_attempts = (int)count;
    return STATUS_OK;
}

const char *aws_public_endpoint(const AwsSetup *setup, const char *service, Arena *arena) {
    const char *region = setup->settings.region;
    return arena_format(arena, "https://%s.%s.amazonaws.com%s", service, region,
                        strncmp(region, "cn-", strlen("cn-")) == 0 ? ".cn" : "");
}
