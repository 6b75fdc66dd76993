/* A request's body into a topic. The body is gone through twice, so that one which is refused has
 * written nothing. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/http/api_handlers.h"
#include "app/service/topic_use.h"
#include "format/decode/json_scan.h"
#include "jobs/archive/import_send.h"

#define BODY_NAME "body"
#define MAX_UNPACKED_BYTES (256 * MIB)

typedef struct {
    ApiCall *call;
    int descriptor; /* the body, as the file that an Input reads */
    InputOptions options;
    FieldPath key; /* no steps if there is none */
    Buffer key_text;
    ImportSender sender;

    int64_t record_count;
    int64_t keyless_count;
    int64_t malformed_count;
    const char *first_problem;
    size_t unpacked_bytes;
    size_t largest_bytes;
    int64_t largest_line;
} Upload;

typedef Status RecordStep(Upload *upload, const InputRecord *record, Slice key, Error *error);

/* A producer's callback has no context, and a connection has a thread. */
static _Thread_local ApiCall *producing_call;

static bool is_production_cancelled(void) {
    return api_is_cancelled(producing_call);
}

static Status go_through(Upload *upload, RecordStep *step, Error *error) {
    Input *input = NULL;
    InputRecord record;
    lseek(upload->descriptor, 0, SEEK_SET);
    Status status = input_open(upload->descriptor, BODY_NAME, &upload->options, &input, error);
    while (status == STATUS_OK && (status = input_next(input, &record, error)) == STATUS_OK) {
        Slice key = import_record_key(&record, &upload->key, &upload->key_text);
        status = step(upload, &record, key, error);
    }
    input_close(input);
    return status == STATUS_END ? STATUS_OK : status;
}

static bool is_malformed(const Upload *upload, const InputRecord *record, Error *problem) {
    JsonValue value;
    if (record->problem != NULL) {
        error_set(problem, STATUS_INVALID, "%s", record->problem);
        return true;
    }
    if (upload->options.format != INPUT_FORMAT_JSON_LINES) {
        return false;
    }
    if (json_validate(record->value, &value, problem) == STATUS_OK) {
        if (value.kind == JSON_KIND_OBJECT) {
            return false;
        }
        error_set(problem, STATUS_INVALID, "it is JSON, but not an object");
    }
    error_prefix(problem, BODY_NAME ":%" PRId64, record->line);
    return true;
}

static Status inspect(Upload *upload, const InputRecord *record, Slice key, Error *error) {
    Error problem;
    upload->record_count++;
    upload->keyless_count += key.data == NULL;
    if (is_malformed(upload, record, &problem) && upload->malformed_count++ == 0) {
        upload->first_problem = arena_string(upload->call->arena, problem.message);
    }
    size_t size_bytes = import_record_bytes(record, key);
    if (size_bytes > upload->largest_bytes) {
        upload->largest_bytes = size_bytes;
        upload->largest_line = record->line;
    }
    upload->unpacked_bytes += record->value.size;
    if (upload->unpacked_bytes > MAX_UNPACKED_BYTES) {
        upload->call->code = CODE_TOO_LARGE;
        error_set(error, STATUS_LIMIT, "nothing was written, as the body unpacks to over %zu MiB",
                  MAX_UNPACKED_BYTES / MIB);
        return error_hint(error, "send it in pieces, or use `varve produce`");
    }
    return api_check_cancelled(upload->call, error);
}

/* A few broken lines become rejects, since a sender that is refused tends to drop the good ones
 * too. Mostly broken ones mean another format. */
static Status check_body(Upload *upload, Error *error) {
    if (go_through(upload, inspect, error) != STATUS_OK) {
        return error->status =
                   error->status == STATUS_CANCELLED ? STATUS_CANCELLED : STATUS_INVALID;
    }
    if (upload->record_count == 0) {
        error_set(error, STATUS_INVALID, "the body has no records");
        return error_hint(
            error, "send a JSON object on each line, as with curl --data-binary @events.jsonl");
    }
    if (upload->malformed_count * 2 > upload->record_count && upload->largest_bytes < SIZE_MAX) {
        error_set(error, STATUS_INVALID,
                  "nothing was written, as most of the body cannot be read: %s",
                  upload->first_problem);
        return error_hint(error,
                          "send a JSON object on each line, or give input_format=json, csv or raw");
    }
    if (upload->key.step_count > 0 && upload->keyless_count == upload->record_count) {
        return error_set(error, STATUS_USAGE,
                         "nothing was written, as no record has the key field \"%s\"",
                         upload->key.text);
    }
    return STATUS_OK;
}

static Status send_record(Upload *upload, const InputRecord *record, Slice key, Error *error) {
    return *upload->call->is_serving
               ? import_send(&upload->sender, record, (OutgoingRecord){.key = key}, error)
               : error_set(error, STATUS_CANCELLED, "Varve is stopping");
}

static Status send_all(Upload *upload, PooledProducer *pooled, Error *error) {
    ApiCall *call = upload->call;
    size_t max_bytes = stream_producer_max_record_bytes(pooled->producer);
    if (upload->largest_bytes > max_bytes) {
        call->code = CODE_TOO_LARGE;
        error_set(error, STATUS_LIMIT,
                  "nothing was written, as the record on line %" PRId64
                  " is larger than the %zu bytes that topic \"%s\" takes",
                  upload->largest_line, max_bytes, call->name);
        return error_hint(error, "raise the topic's max.message.bytes");
    }
    ProducerTotals before = pooled->totals;
    upload->sender = (ImportSender){.producer = pooled->producer, .file_name = BODY_NAME};
    producing_call = call;
    Status status = go_through(upload, send_record, error);
    if (stream_producer_flush(pooled->producer, &pooled->totals, error) != STATUS_OK) {
        status = error->status;
    }
    producing_call = NULL;
    int64_t acknowledged = pooled->totals.acknowledged - before.acknowledged;
    int64_t unconfirmed = pooled->totals.unconfirmed - before.unconfirmed;
    Answer *answer = &call->answer;
    answer->outlasts_failure = true;
    answer_add(answer, "topic", cell_string(call->name));
    answer_add(answer, "acknowledged", cell_integer(acknowledged));
    answer_add(answer, "failed", cell_integer(upload->record_count - acknowledged - unconfirmed));
    answer_add(answer, "unconfirmed", cell_integer(unconfirmed));
    answer_add(answer, "malformed", cell_integer(upload->malformed_count));
    answer_add(answer, "first_problem", cell_string(upload->first_problem));
    if (status != STATUS_CANCELLED) {
        call->code = status != STATUS_OK ? CODE_UNAVAILABLE
                     : unconfirmed > 0   ? CODE_ACCEPTED
                                         : CODE_OK;
    }
    return status;
}

/* As the broker would for a Kafka producer. */
static Status find_or_create_topic(ApiCall *call, TopicState *topic, Error *error) {
    const Settings *settings = call->service->settings;
    Stream *stream = call->service->context.stream;
    Status status = stream_topic_survey(stream, call->name, call->arena, topic, error);
    if (status != STATUS_NOT_FOUND) {
        return status;
    }
    if (!settings->broker.auto_create_topics && settings_find_topic(settings, call->name) == NULL) {
        return error_hint(error,
                          "auto.create.topics.enable is off, so make it with `varve topic create`");
    }
    return workspace_ensure_topic(call->workspace, call->name, NULL, error) == STATUS_OK
               ? stream_topic_survey(stream, call->name, call->arena, topic, error)
               : error->status;
}

static Status produce(Upload *upload, Properties settings, Error *error) {
    ApiCall *call = upload->call;
    ProducerOptions options = {
        .topic = call->name, .settings = settings, .is_cancelled = is_production_cancelled};
    TopicState topic;
    PooledProducer pooled;
    if (check_body(upload, error) != STATUS_OK ||
        find_or_create_topic(call, &topic, error) != STATUS_OK ||
        producer_pool_take(call->producers, call->service->context.stream, &topic, &options,
                           &pooled, error) != STATUS_OK) {
        return error->status;
    }
    Status status = send_all(upload, &pooled, error);
    producer_pool_give_back(call->producers, pooled, status == STATUS_OK);
    return status;
}

static Status read_options(Upload *upload, Properties *settings, Error *error) {
    static const char *const names[] = {"jsonl", "json", "csv", "raw"};
    static const InputFormat formats[] = {INPUT_FORMAT_JSON_LINES, INPUT_FORMAT_JSON,
                                          INPUT_FORMAT_CSV, INPUT_FORMAT_RAW};
    ApiCall *call = upload->call;
    const char *key = api_text(call, "key");
    size_t format = 0;
    size_t acks = ACKS_CHOICE_COUNT;
    int64_t timeout_us;
    if (api_choice(call, "input_format", names, COUNT_OF(names), &format, error) != STATUS_OK ||
        api_choice(call, "acks", acks_choices, ACKS_CHOICE_COUNT, &acks, error) != STATUS_OK ||
        api_read_timeout(call, &timeout_us, error) != STATUS_OK ||
        (key != NULL && field_path_parse(key, call->arena, &upload->key, error) != STATUS_OK)) {
        return error->status;
    }
    upload->options =
        (InputOptions){.format = formats[format], .max_record_bytes = ARCHIVE_MAX_RECORD_BYTES};
    /* librdkafka wants it to be longer than it lingers. */
    Property patience = {.name = "delivery.timeout.ms",
                         .value = arena_format(call->arena, "%" PRId64,
                                               MAX_OF(timeout_us, US_PER_SECOND) / US_PER_MS)};
    *settings =
        producer_settings_for(call->service->settings, call->name, &patience, 1, acks, call->arena);
    return STATUS_OK;
}

Status api_post_records(ApiCall *call, Error *error) {
    Upload upload = {.call = call};
    Properties settings = {0};
    if (topic_name_check_writable(call->name, error) != STATUS_OK ||
        read_options(&upload, &settings, error) != STATUS_OK) {
        return error->status;
    }
    upload.descriptor = memfd_create(BODY_NAME, MFD_CLOEXEC);
    if (upload.descriptor < 0) {
        return error_from_errno(error, errno, "cannot hold the request's body");
    }
    Status status =
        call->body.size == 0 || write(upload.descriptor, call->body.data, call->body.size) ==
                                    (ssize_t)call->body.size
            ? produce(&upload, settings, error)
            : error_set(error, STATUS_UNAVAILABLE, "there is no memory to hold the request's body");
    close(upload.descriptor);
    buffer_free(&upload.key_text);
    return status;
}
