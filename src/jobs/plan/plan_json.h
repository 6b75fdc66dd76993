/* The JSON forms that the command line and the HTTP API share. Each function appends one object on
 * one line. What is unknown, or has no bound, is null. */
#pragma once

#include "base/buffer.h"
#include "jobs/plan/findings.h"

/* A row of `varve plan --format json`, with the topic's tables under "tables". */
void plan_append_topic_json(Buffer *out, const Plan *plan, const TopicPlan *topic);
/* environment, total_max_bytes, allotment_bytes, unbounded_topics, gaps, and the rows as "topics"
 */
void plan_append_json(Buffer *out, const Plan *plan);

/* code, severity, subject, message, fix, environment */
void risk_append_json(Buffer *out, const Risk *risk);

/* The sizing of `input` as in a topic's row, and under "curve" `point_count` points of
 * sizing_curve, each with seconds, bytes and oldest_seconds. */
void what_if_append_json(Buffer *out, const SizingInput *input, double span_seconds,
                         size_t point_count);
