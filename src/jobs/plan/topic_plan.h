/* One topic's part of a plan. */
#pragma once

#include "jobs/plan/plan.h"
#include "stream/client/admin.h"

/* What is known of a topic from its brokers. Zeroed, nothing is. */
typedef struct {
    TopicSettingValues broker;
    const TopicSummary *summary; /* NULL unless it is live */
    TopicSettingValues settings;
    DescribeRetentionResponse retention;
} LiveTopic;

/* All but `sizing`, which has to wait for the rates that topics take from each other. `plan` has
 * its habits and tables. */
TopicPlan topic_plan_make(const Plan *plan, const char *name, const LiveTopic *live, Arena *arena);
