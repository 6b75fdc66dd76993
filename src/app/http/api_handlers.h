/* The handlers of /v1, by file. openapi.json says what each takes and gives. */
#pragma once

#include "app/http/api_call.h"

/* api_status.c */
ApiHandler api_get_openapi, api_get_status, api_get_history;
/* api_topics.c */
ApiHandler api_get_topics, api_get_topic, api_get_segments, api_get_groups, api_get_group;
/* api_records.c */
ApiHandler api_get_records;
/* api_produce.c */
ApiHandler api_post_records;
/* api_tables.c */
ApiHandler api_get_tables, api_get_table, api_get_parts, api_get_merges;
/* api_rejects.c */
ApiHandler api_get_rejects, api_get_reject_reasons;
/* api_query.c */
ApiHandler api_post_query, api_get_index, api_get_windows, api_get_tiles;
/* api_plan.c */
ApiHandler api_get_plan, api_get_what_if;
/* api_jobs.c */
ApiHandler api_post_flush, api_post_merge, api_post_vacuum, api_get_vacuum_runs;
