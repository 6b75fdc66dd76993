#include <inttypes.h>

#include "app/cli/commands.h"
#include "app/cli/position_flag.h"
#include "app/cli/terminal.h"
#include "app/service/topic_rows.h"
#include "base/logging.h"
#include "base/text.h"
#include "jobs/rows/framed_reader.h"

typedef struct {
    Printer *printer; /* NULL for bare values */
    Buffer text;
    SchemaRegistry *registry; /* NULL unless values are decoded */
    FramedReader framed;
} Output;

static Status print_values(Output *output, const StreamChunk *chunk, Error *error) {
    bool is_for_a_person = terminal_stdout_is_interactive();
    output->text.size = 0;
    for (size_t i = 0; i < chunk->record_count; i++) {
        if (is_for_a_person) {
            text_append_printable(&output->text, chunk->records[i].value);
        } else {
            buffer_append_slice(&output->text, chunk->records[i].value);
        }
        buffer_append_byte(&output->text, '\n');
    }
    return terminal_write(buffer_slice(&output->text), error);
}

static Status print_chunk(Output *output, const StreamChunk *chunk, Error *error) {
    return output->printer != NULL ? record_rows_put(chunk, printer_sink(output->printer), error)
                                   : print_values(output, chunk, error);
}

/* What cannot be decoded is left as it is, with a warning. */
static Status decode_value(Output *output, int32_t partition, Record *record, Error *error) {
    TypedJson json;
    Error problem;
    Status status;
    while ((status = framed_reader_read(&output->framed, record, &json, &problem)) == STATUS_END) {
        status = framed_reader_fetch(&output->framed, output->registry, error);
        status = status == STATUS_END ? terminal_check_interrupt(error) : status;
        if (status != STATUS_OK) {
            return status;
        }
    }
    if (status == STATUS_OK) {
        record->value = json.text;
    } else {
        logging_write(LOG_LEVEL_WARNING, "consume", "offset %" PRId64 " of partition %d: %s",
                      record->offset, partition, problem.message);
    }
    return STATUS_OK;
}

static Status print_decoded(Output *output, const StreamChunk *chunk, Error *error) {
    for (size_t i = 0; i < chunk->record_count; i++) {
        Record record = chunk->records[i];
        StreamChunk single = {.partition = chunk->partition, .records = &record, .record_count = 1};
        if ((record.value.data != NULL &&
             decode_value(output, chunk->partition, &record, error) != STATUS_OK) ||
            print_chunk(output, &single, error) != STATUS_OK) {
            return error->status;
        }
    }
    return STATUS_OK;
}

static Status flush_output(void *context, Error *error) {
    Output *output = context;
    if (output->printer != NULL && printer_flush(output->printer, error) != STATUS_OK) {
        return error->status;
    }
    if (terminal_flush(error) != STATUS_OK) {
        return error->status;
    }
    return terminal_reader_has_left() ? error_set(error, STATUS_CANCELLED, "the output was closed")
                                      : STATUS_OK;
}

static Status print_records(StreamConsumer *consumer, const char *topic, int64_t count,
                            Output *output, Error *error) {
    while (count > 0 && !terminal_is_interrupted()) {
        StreamChunk chunk;
        Status status = stream_consumer_next(consumer, (size_t)count, &chunk, error);
        if (status == STATUS_END) {
            break;
        }
        if (status != STATUS_OK) {
            return status;
        }
        if (chunk.is_gap) {
            logging_write(LOG_LEVEL_WARNING, "consume",
                          "offsets %" PRId64 " to %" PRId64
                          " of topic \"%s\" partition %d were deleted before they could be read",
                          chunk.first_offset, chunk.next_offset - 1, topic, chunk.partition);
        }
        if (chunk.record_count > 0 && (output->registry != NULL ? print_decoded : print_chunk)(
                                          output, &chunk, error) != STATUS_OK) {
            return error->status;
        }
        count -= (int64_t)chunk.record_count;
    }
    return stream_consumer_commit(consumer, error) == STATUS_OK ? terminal_check_interrupt(error)
                                                                : error->status;
}

static Status run_consume(const Invocation *call, Error *error) {
    Output output = {.registry =
                         flag_is_set(call, "--avro") ? workspace_registry(call->workspace) : NULL};
    ConsumerOptions options = {.topic = call->arguments[0],
                               .group = flag_value(call, "--group"),
                               .follows = flag_is_set(call, "--follow"),
                               .settle = flush_output,
                               .context = &output};
    int64_t count = INT64_MAX;
    Stream *stream;
    StreamConsumer *consumer;
    if (flag_position(call, "--from", &options.from, error) != STATUS_OK ||
        flag_integer(call, "--count", 0, INT64_MAX, &count, error) != STATUS_OK ||
        workspace_stream(call->workspace, &stream, error) != STATUS_OK ||
        stream_consumer_open(stream, &options, &consumer, error) != STATUS_OK) {
        return error->status;
    }
    terminal_catch_interrupts();
    if (call->format != OUTPUT_TABLE) {
        output.printer = printer_for(call->format, record_columns);
    }
    Status status = print_records(consumer, options.topic, count, &output, error);
    stream_consumer_close(consumer);
    buffer_free(&output.text);
    framed_reader_free(&output.framed);
    return output.printer != NULL ? printer_finish(output.printer, status, error) : status;
}

const Command consume_command = {
    .name = "consume",
    .arguments = "TOPIC",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "print the records of a topic",
    .details =
        "Prints each value on a line, up to the topic's present end. --format json or csv adds\n"
        "the partition, offset, timestamp, key and headers.",
    .example = "varve consume clicks --count 10\n"
               "varve consume clicks --from 2025-01-15T10:00:00Z --format json\n"
               "varve consume clicks --group billing --follow",
    .flags =
        (const Flag[]){
            {.name = "--from",
             .value = "PLACE",
             .help = "earliest (the default), latest, an offset, a time or an age"},
            {.name = "--count", .value = "N", .help = "stop after N records"},
            {.name = "--follow", .help = "keep waiting for new records"},
            {.name = "--avro",
             .help = "print Avro values as JSON, by their schemas in schema_registry"},
            {.name = "--group",
             .value = "GROUP",
             .help = "share partitions with this group, and resume at its offsets"},
            {0},
        },
    .run = run_consume,
};
