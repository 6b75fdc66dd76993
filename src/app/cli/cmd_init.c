#include <stdlib.h>

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "base/file.h"

static const char starter[] =
    "# Varve's settings. Every key is optional.\n"
    "#   varve plan     what this file costs, keeps and would change\n"
    "#   varve check    what it risks\n"
    "#   varve serve    run it\n"
    "\n"
    "allotment: 50GB                   # the disk that all topics together may take\n"
    "# listen: 127.0.0.1:9092          # for Kafka clients\n"
    "# http: 127.0.0.1:8080\n"
    "\n"
    "topics:\n"
    "  events:\n"
    "    partitions: 3\n"
    "    retention.hours: 24           # whichever limit comes first deletes the oldest records,\n"
    "    retention.bytes: 4GB          # and this one counts for each partition\n"
    "    producer: {acks: all, enable.idempotence: true}   # for \"varve produce\"\n"
    "    expect:                       # for \"varve plan\", until there is traffic to measure\n"
    "      rate: 100kB/s\n"
    "      record_bytes: 250\n"
    "      consumers: 3\n"
    "\n"
    "tables:\n"
    "  events:                         # the lasting archive of the topic with the same name\n"
    "    aggregation.window-seconds: 60   # how long records are gathered before they are written\n"
    "    # ttl: 90d                    # by event time; rows are kept for ever without it\n"
    "    # Choose the index before the first run, since it is fixed once the table exists.\n"
    "    # Without one, rows are indexed by their Kafka timestamps in windows of 10m.\n"
    "    # index:\n"
    "    #   - {name: eventTime, type: timewindow, duration: 10m}\n"
    "    #   - {name: tileId, type: heretile, zoom: 10, lat: lat, lon: lon}\n"
    "    #   - {name: eventType, type: string}\n"
    "    # reject:\n"
    "    #   - {when: \"speed < 0\", reason: negative speed}\n"
    "\n"
    "# Each environment overrides any key above, and is chosen with --env.\n"
    "# environments:\n"
    "#   test:\n"
    "#     allotment: 5GB\n"
    "#     topics: {events: {retention.hours: 4, retention.bytes: 500MB}}\n"
    "#   production:\n"
    "#     kafka: {bootstrap.servers: \"${KAFKA_SERVERS}\"}\n"
    "#     storage: s3://lake/varve\n"
    "#     catalog: ${CATALOG_URL}\n"
    "#     topics: {events: {replication.factor: 3, min.insync.replicas: 2}}\n";

static Status run_init(const Invocation *call, Error *error) {
    const char *path = flag_value(call, "--config");
    path = path != NULL ? path : getenv("VARVE_CONFIG");
    path = path != NULL && path[0] != '\0' ? path : "varve.yaml";
    Status status = durable_file_write(path, slice_of_string(starter), DURABLE_CREATE_ONLY, error);
    if (status == STATUS_EXISTS) {
        error_set(error, STATUS_EXISTS, "%s exists already, and was left as it is", path);
        return error_hint(error, "--config names another file to write");
    }
    if (status != STATUS_OK) {
        return error_prefix(error, "cannot write %s", path);
    }
    terminal_note("wrote %s; \"varve plan\" shows what it costs", path);
    return STATUS_OK;
}

const Command init_command = {
    .name = "init",
    .summary = "write a commented starter file",
    .details = "It writes varve.yaml, or the file that --config names, and never overwrites one.",
    .example = "varve init",
    .ignores_settings = true,
    .run = run_init,
};
