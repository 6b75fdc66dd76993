#include "app/http/api_handlers.h"
#include "app/http/embedded.h"
#include "app/service/status_report.h"

Status api_get_openapi(ApiCall *call, Error *error) {
    (void)error;
    buffer_append_slice(&call->answer.reply.body, embedded_file("openapi.json"));
    return STATUS_OK;
}

Status api_get_status(ApiCall *call, Error *error) {
    Report report;
    if (status_report(call->workspace, call->arena, &report, error) != STATUS_OK) {
        return error->status;
    }
    answer_add_report(&call->answer, &report);
    return STATUS_OK;
}

Status api_get_history(ApiCall *call, Error *error) {
    static const char *const names[] = {
        "time",        "records_per_second", "bytes_per_second", "archived_per_second",
        "lag_records", "lag_seconds",        "topic_bytes",      "table_bytes"};
    HistorySamples samples = monitor_history(call->service->monitor, call->arena);
    answer_add(&call->answer, "step_seconds", cell_integer(HISTORY_STEP_US / US_PER_SECOND));
    RowSink sink = answer_list(&call->answer, "samples", (Columns){names, COUNT_OF(names)});
    Status status = STATUS_OK;
    for (size_t i = 0; i < samples.count && status == STATUS_OK; i++) {
        const HistorySample *each = &samples.items[i];
        Cell cells[] = {
            cell_instant(each->time_us),         cell_double(each->records_per_second),
            cell_double(each->bytes_per_second), cell_double(each->archived_per_second),
            cell_integer(each->lag_records),     cell_double((double)each->lag_us / US_PER_SECOND),
            cell_size(each->topic_bytes),        cell_size(each->table_bytes)};
        status = row_sink_put(sink, cells, error);
    }
    return status;
}
