#include "table/store/aws_roles.h"

#include <jansson.h>
#include <strings.h>

#include "base/file.h"
#include "base/http_client.h"
#include "base/instant_parse.h"
#include "base/text.h"
#include "table/store/xml.h"

#define MAX_ANSWER_BYTES (64 * KIB)
#define MAX_TOKEN_BYTES (64 * KIB)

typedef struct {
    const AwsSetup *setup;
    Arena *arena;
    HttpClient *client;
    HttpAnswer answer;
} Fetch;

bool aws_fits_header(const char *text) {
    while ((uint8_t)*text >= ' ') {
        text++;
    }
    return *text == '\0';
}

/* A refusal's text may repeat the token, so only its code is shown. */
static Status ask(Fetch *fetch, HttpCall call, Error *error) {
    call.max_body_bytes = MAX_ANSWER_BYTES;
    if (http_client_send(fetch->client, &call, &fetch->answer, error) != STATUS_OK) {
        return error->status = error->status == STATUS_LIMIT ? STATUS_IO : error->status;
    }
    int code = fetch->answer.code;
    if (code == 200) {
        return STATUS_OK;
    }
    const XmlNode *root = xml_parse(buffer_slice(&fetch->answer.body), fetch->arena);
    const char *name = xml_text(xml_child(root, "Error"), "Code");
    return error_set(error, http_code_is_transient(code) ? STATUS_UNAVAILABLE : STATUS_USAGE,
                     "%s answered %d%s%s", http_url_shown(call.url).text, code,
                     *name == '\0' ? "" : " ", text_excerpt(slice_of_string(name)).text);
}

static Status read_token(Fetch *fetch, const char *path, const char **token, Error *error) {
    Buffer text = {0};
    Status status = file_read_all(path, MAX_TOKEN_BYTES, &text, error);
    *token = aws_trimmed(buffer_slice(&text), fetch->arena);
    buffer_free(&text);
    return status == STATUS_OK ? status : (error->status = STATUS_USAGE);
}

static Status complete(AwsKeys *keys, const char *expiration, Error *error) {
    if (*keys->access_key == '\0' || *keys->secret_key == '\0' || *keys->token == '\0' ||
        !instant_is_valid(instant_parse(NULL, slice_of_string(expiration), &keys->expires_us))) {
        return error_set(error, STATUS_IO, "the answer lacks the keys, the token or their expiry");
    }
    return STATUS_OK;
}

static const char *member(const json_t *object, const char *name, Arena *arena) {
    const char *text = json_string_value(json_object_get(object, name));
    return text == NULL ? "" : arena_string(arena, text);
}

static Status ask_for_json(Fetch *fetch, HttpCall call, AwsKeys *keys, Error *error) {
    if (ask(fetch, call, error) != STATUS_OK) {
        return error->status;
    }
    json_t *object = json_loads(buffer_string(&fetch->answer.body), 0, NULL);
    keys->access_key = member(object, "AccessKeyId", fetch->arena);
    keys->secret_key = member(object, "SecretAccessKey", fetch->arena);
    keys->token = member(object, "Token", fetch->arena);
    const char *expiration = member(object, "Expiration", fetch->arena);
    json_decref(object);
    return complete(keys, expiration, error);
}

static const char *sts_endpoint(const Fetch *fetch) {
    const char *const choices[] = {fetch->setup->settings.credentials_endpoint,
                                   aws_variable("AWS_ENDPOINT_URL_STS", fetch->arena),
                                   aws_variable("AWS_ENDPOINT_URL", fetch->arena)};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (choices[i] != NULL) {
            return choices[i];
        }
    }
    return aws_public_endpoint(fetch->setup, "sts", fetch->arena);
}

/* The token's file is read each time, since its owner rotates it. */
static Status fetch_web_identity(Fetch *fetch, AwsKeys *keys, Error *error) {
    const char *path = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE", fetch->arena);
    const char *role = aws_variable("AWS_ROLE_ARN", fetch->arena);
    const char *session = aws_variable("AWS_ROLE_SESSION_NAME", fetch->arena);
    const char *token = NULL;
    if (path == NULL || role == NULL) {
        return error_set(error, STATUS_USAGE, "%s is not set",
                         path == NULL ? "AWS_WEB_IDENTITY_TOKEN_FILE" : "AWS_ROLE_ARN");
    }
    if (read_token(fetch, path, &token, error) != STATUS_OK) {
        return error->status;
    }
    Buffer form = {0};
    buffer_append_string(&form, "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=");
    http_append_encoded(&form, slice_of_string(role), "");
    buffer_append_string(&form, "&RoleSessionName=");
    http_append_encoded(&form, slice_of_string(session == NULL ? "varve" : session), "");
    buffer_append_string(&form, "&WebIdentityToken=");
    http_append_encoded(&form, slice_of_string(token), "");
    Status status =
        ask(fetch,
            (HttpCall){.method = "POST", .url = sts_endpoint(fetch), .body = buffer_slice(&form)},
            error);
    buffer_free(&form);
    if (status != STATUS_OK) {
        return status;
    }
    const XmlNode *root = xml_parse(buffer_slice(&fetch->answer.body), fetch->arena);
    const XmlNode *given =
        xml_child(xml_child(root, "AssumeRoleWithWebIdentityResult"), "Credentials");
    keys->access_key = xml_text(given, "AccessKeyId");
    keys->secret_key = xml_text(given, "SecretAccessKey");
    keys->token = xml_text(given, "SessionToken");
    return complete(keys, xml_text(given, "Expiration"), error);
}

static const char *join(const char *base, const char *path, Arena *arena) {
    size_t size = strlen(base);
    return arena_format(arena, "%.*s%s%s", (int)(size - (size > 0 && base[size - 1] == '/')), base,
                        *path == '/' ? "" : "/", path);
}

static Status header_of(const char *name, const char *token, Arena *arena, const char **header,
                        Error *error) {
    *header = arena_format(arena, "%s: %s", name, token);
    return aws_fits_header(token)
               ? STATUS_OK
               : error_set(error, STATUS_USAGE, "the token holds a control character");
}

static Status fetch_container(Fetch *fetch, AwsKeys *keys, Error *error) {
    Arena *arena = fetch->arena;
    const char *base = fetch->setup->settings.credentials_endpoint;
    const char *relative = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", arena);
    const char *url = aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI", arena);
    if (base != NULL) {
        url = relative == NULL ? base : join(base, relative, arena);
    }
    if (url == NULL) {
        error_set(error, STATUS_USAGE, "AWS_CONTAINER_CREDENTIALS_FULL_URI is not set");
        return error_hint(error, "on ECS, set s3.credentials_endpoint to the agent's address");
    }
    const char *path = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", arena);
    const char *token = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN", arena);
    const char *headers[2] = {0};
    if ((path != NULL && read_token(fetch, path, &token, error) != STATUS_OK) ||
        (token != NULL && header_of("Authorization", token, arena, headers, error) != STATUS_OK)) {
        return error->status;
    }
    return ask_for_json(fetch, (HttpCall){.url = url, .headers = headers}, keys, error);
}

/* IMDSv2: a session's token, the role's name, and then its keys. */
static Status fetch_instance(Fetch *fetch, AwsKeys *keys, Error *error) {
    Arena *arena = fetch->arena;
    const char *base = fetch->setup->settings.credentials_endpoint;
    base = base != NULL ? base : aws_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT", arena);
    if (base == NULL) {
        error_set(error, STATUS_USAGE, "the address of the metadata service is not set");
        return error_hint(error,
                          "set s3.credentials_endpoint or AWS_EC2_METADATA_SERVICE_ENDPOINT");
    }
    const char *disabled = aws_variable("AWS_EC2_METADATA_DISABLED", arena);
    if (disabled != NULL && strcasecmp(disabled, "true") == 0 && !http_url_is_loopback(base)) {
        return error_set(error, STATUS_USAGE, "AWS_EC2_METADATA_DISABLED forbids asking for them");
    }
    const char *headers[2] = {"X-aws-ec2-metadata-token-ttl-seconds: 60"};
    const char *roles = join(base, "latest/meta-data/iam/security-credentials/", arena);
    HttpCall call = {
        .method = "PUT", .url = join(base, "latest/api/token", arena), .headers = headers};
    if (ask(fetch, call, error) != STATUS_OK ||
        header_of("X-aws-ec2-metadata-token", aws_trimmed(buffer_slice(&fetch->answer.body), arena),
                  arena, headers, error) != STATUS_OK ||
        ask(fetch, (HttpCall){.url = roles, .headers = headers}, error) != STATUS_OK) {
        return error->status;
    }
    const char *names = buffer_string(&fetch->answer.body);
    Buffer url = {0};
    buffer_append_string(&url, roles);
    http_append_encoded(&url, slice_of(names, strcspn(names, "\r\n")), "+=,@");
    Status status = ask_for_json(fetch, (HttpCall){.url = buffer_string(&url), .headers = headers},
                                 keys, error);
    buffer_free(&url);
    return status;
}

Status aws_role_fetch(const AwsSetup *setup, Arena *arena, AwsKeys *keys, Error *error) {
    static const struct {
        const char *origin;
        Status (*fetch)(Fetch *fetch, AwsKeys *keys, Error *error);
    } sources[] = {
        [S3_CREDENTIALS_WEB_IDENTITY] = {"the web identity's role", fetch_web_identity},
        [S3_CREDENTIALS_CONTAINER] = {"the container's role", fetch_container},
        [S3_CREDENTIALS_INSTANCE] = {"the instance's role", fetch_instance},
    };
    S3CredentialSource source = setup->settings.credentials;
    HttpClientOptions options = {.stall_timeout_us = setup->settings.timeout_us,
                                 .ca_file = setup->ca_file,
                                 .is_direct = source != S3_CREDENTIALS_WEB_IDENTITY};
    Fetch fetch = {.setup = setup, .arena = arena, .client = http_client_new(options)};
    keys->origin = sources[source].origin;
    Status status = sources[source].fetch(&fetch, keys, error);
    http_answer_free(&fetch.answer);
    http_client_free(fetch.client);
    return status == STATUS_OK
               ? status
               : error_prefix(error, "cannot get the credentials of %s", keys->origin);
}
