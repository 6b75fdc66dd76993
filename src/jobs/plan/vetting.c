#include "jobs/plan/vetting.h"

#include "jobs/sql/rules.h"
#include "stream/client/kafka_client.h"
#include "stream/log/topic_settings.h"

static Status vet_client(const PropertyList *properties, Error *error) {
    rd_kafka_conf_t *conf = kafka_conf_new();
    Status status = STATUS_OK;
    for (size_t i = 0; i < properties->count && status == STATUS_OK; i++) {
        Property setting = properties->items[i];
        if (strstr(setting.value, "${") == NULL) {
            status = kafka_conf_apply(conf, (Properties){&setting, 1}, error);
        }
    }
    rd_kafka_conf_destroy(conf);
    return status;
}

static Status vet_for_embedded_log(const TopicDefinition *topic, Error *error) {
    const PropertyList *properties = &topic->kafka;
    if (topic->partitions > TOPIC_MAX_PARTITIONS) {
        return error_set(error, STATUS_USAGE,
                         "the embedded log takes at most %d partitions, not %d",
                         TOPIC_MAX_PARTITIONS, topic->partitions);
    }
    Status status = STATUS_OK;
    for (size_t i = 0; i < properties->count && status == STATUS_OK; i++) {
        Property setting = properties->items[i];
        if (strstr(setting.value, "${") == NULL) {
            status = topic_settings_parse((Properties){&setting, 1}, &(TopicSettings){0}, error);
        }
    }
    return status;
}

static Status vet_rules(const TableDefinition *table, Error *error) {
    RuleSet *rules = NULL;
    if (rule_set_new(table, &rules, error) != STATUS_OK) {
        return error->status;
    }
    rule_set_free(rules);
    return STATUS_OK;
}

Status settings_vet(const Settings *settings, Error *error) {
    if (vet_client(&settings->kafka, error) != STATUS_OK) {
        return error_prefix(error, "kafka");
    }
    for (size_t i = 0; i < settings->topic_count; i++) {
        const TopicDefinition *topic = &settings->topics[i];
        if (vet_client(&topic->producer, error) != STATUS_OK ||
            (topic->is_managed && !settings->uses_kafka &&
             vet_for_embedded_log(topic, error) != STATUS_OK)) {
            error_prefix(error, "topic \"%s\"", topic->name);
            return error_locate(error, "%s", topic->origin);
        }
    }
    /* A variable in a rule is text that SQL may not take. */
    for (size_t i = 0; i < settings->table_count; i++) {
        const TableDefinition *table = &settings->tables[i];
        if (vet_rules(table, error) != STATUS_OK && strstr(error->message, "${") == NULL) {
            error_prefix(error, "table \"%s\"", table->name);
            return error_locate(error, "%s", table->origin);
        }
    }
    return STATUS_OK;
}
