/* A rule runs as `SELECT 1 FROM (SELECT ?1 AS a, ?2 AS b) WHERE (rule)`, with a parameter for each
 * column that it names. Those are learnt from SQLite, which reports them missing one by one. */
#include "jobs/sql/rules.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "jobs/sql/rule_field.h"
#include "jobs/sql/sandbox.h"
#include "jobs/sql/values.h"

/* A rule that needs ten million steps for one row would stall its table. */
enum { MAX_CHECKS_PER_ROW = 10000000 / SQL_STEPS_BETWEEN_CHECKS };

typedef struct {
    const char *name;
    int32_t field;
    ColumnType type; /* COLUMN_STRUCT while it is unknown */
    bool is_inferred;
    bool is_from_record; /* rather than from the row */
    RuleFieldUse use;
    bool was_seen;
    Buffer scratch;
} RuleColumn;

typedef struct {
    RejectRule source;
    RuleColumn *columns;
    size_t column_count;
    size_t column_capacity;
    SqlQuery query;
    const char *problem; /* why it no longer compiles, or NULL */
} Rule;

struct RuleSet {
    Sandbox *sandbox;
    Rule *rules;
    size_t count;
    bool infers_times;
    int checks_left;
    Buffer reason;
    Arena arena;
};

static bool has_run_too_long(void *context) {
    RuleSet *rules = context;
    return --rules->checks_left < 0;
}

/* Makes a parameter compare as the column does in a query. */
static void append_parameter(Buffer *sql, size_t slot, const RuleColumn *column) {
    ColumnType type = column->type;
    if (type == COLUMN_TIMESTAMP) {
        buffer_append_format(sql, "instant(?%zu)", slot);
    } else if (type == COLUMN_STRUCT || (type == COLUMN_BINARY && !column->use.meets_number)) {
        buffer_append_format(sql, "?%zu", slot);
    } else {
        buffer_append_format(sql, "CAST(?%zu AS %s)", slot,
                             column_type_is_bytes(type) ? "TEXT" : "NUMERIC");
    }
}

static Status compile(RuleSet *rules, Rule *rule, Error *error) {
    Arena arena = {0};
    Buffer sql = {0};
    buffer_append_string(&sql, "SELECT 1");
    for (size_t i = 0; i < rule->column_count; i++) {
        buffer_append_string(&sql, i == 0 ? " FROM (SELECT " : ", ");
        append_parameter(&sql, i + 1, &rule->columns[i]);
        buffer_append_format(&sql, " AS %s%s", sql_quote_name(rule->columns[i].name, &arena),
                             i + 1 == rule->column_count ? ")" : "");
    }
    buffer_append_format(&sql, " WHERE (%s\n)", rule->source.when);
    sql_query_free(&rule->query);
    rules->checks_left = MAX_CHECKS_PER_ROW;
    Status status = sandbox_prepare(rules->sandbox, buffer_string(&sql), &rule->query, error);
    buffer_free(&sql);
    arena_free(&arena);
    return status;
}

/* The times that the definition tells of, whose constants can be checked before the first row. */
static bool is_time_column(const TableDefinition *definition, const char *name) {
    for (size_t i = 0; i < definition->column_count; i++) {
        if (strcasecmp(definition->columns[i].path, name) == 0) {
            return definition->columns[i].type == COLUMN_TIMESTAMP;
        }
    }
    return strcasecmp(name, COLUMN_NAME_TIMESTAMP) == 0 ||
           strcasecmp(name, definition->index.attributes[0].name) == 0;
}

static bool is_inferred(const TableDefinition *definition, const char *name) {
    bool is_fixed = column_name_is_reserved(slice_of_string(name));
    for (size_t i = 0; i < definition->column_count; i++) {
        is_fixed |= strcasecmp(definition->columns[i].path, name) == 0;
    }
    for (size_t i = 0; i < definition->index.count; i++) {
        is_fixed |= strcasecmp(definition->index.attributes[i].name, name) == 0;
    }
    return !is_fixed && definition->format != RECORD_FORMAT_RAW;
}

static bool has_column(const Rule *rule, const char *name) {
    for (size_t i = 0; i < rule->column_count; i++) {
        if (strcasecmp(rule->columns[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

static Status learn_columns(RuleSet *rules, const TableDefinition *definition, Rule *rule,
                            Error *error) {
    while (compile(rules, rule, error) != STATUS_OK) {
        const char *name = rule->query.unknown_column;
        if (name == NULL) {
            return error->status;
        }
        if (has_column(rule, name)) {
            return error_hint(error, "a nested field goes in double quotes: \"%s\"", name);
        }
        rule->columns = arena_grow(&rules->arena, rule->columns, &rule->column_capacity,
                                   rule->column_count + 1, sizeof *rule->columns);
        rule->columns[rule->column_count++] = (RuleColumn){
            .name = arena_string(&rules->arena, name),
            .field = FIELD_NONE,
            .type = is_time_column(definition, name) ? COLUMN_TIMESTAMP : COLUMN_STRUCT,
            .is_inferred = is_inferred(definition, name),
            .use = rule_field_use(rule->source.when, name)};
    }
    return STATUS_OK;
}

Status rule_set_new(const TableDefinition *definition, RuleSet **rules, Error *error) {
    RuleSet *set = memory_zeroed(1, sizeof *set);
    set->count = definition->reject_rule_count;
    set->infers_times = definition->format == RECORD_FORMAT_AVRO;
    set->rules = arena_zeroed(&set->arena, set->count, sizeof *set->rules);
    Status status = set->count == 0
                        ? STATUS_OK
                        : sandbox_open(&(SqlHost){.context = set, .should_stop = has_run_too_long},
                                       &set->sandbox, error);
    for (size_t i = 0; i < set->count && status == STATUS_OK; i++) {
        const RejectRule *source = &definition->reject_rules[i];
        Rule *rule = &set->rules[i];
        rule->source = (RejectRule){
            arena_string(&set->arena, source->when),
            arena_string(&set->arena, source->reason == NULL ? source->when : source->reason)};
        if (sql_check_condition(source->when, error) != STATUS_OK ||
            learn_columns(set, definition, rule, error) != STATUS_OK) {
            status = error_prefix(error, "reject rule \"%s\"",
                                  text_excerpt(slice_of_string(source->when)).text);
        }
    }
    if (status != STATUS_OK) {
        rule_set_free(set);
    }
    *rules = status == STATUS_OK ? set : NULL;
    return status;
}

void rule_set_free(RuleSet *rules) {
    if (rules == NULL) {
        return;
    }
    for (size_t i = 0; i < rules->count; i++) {
        sql_query_free(&rules->rules[i].query);
        for (size_t j = 0; j < rules->rules[i].column_count; j++) {
            buffer_free(&rules->rules[i].columns[j].scratch);
        }
    }
    sandbox_close(rules->sandbox);
    buffer_free(&rules->reason);
    arena_free(&rules->arena);
    free(rules);
}

/* Avro's timestamps compare as instants, which their text in the record would not. */
static void bind_column(const RuleSet *rules, RuleColumn *column, const Schema *schema) {
    column->field = schema_find_path(schema, column->name);
    bool is_in_row = column->field != FIELD_NONE;
    bool is_time = is_in_row && schema->fields[column->field].type == COLUMN_TIMESTAMP;
    column->is_from_record = column->is_inferred && !(is_time && rules->infers_times);
    if (column->is_from_record) {
        column->type = COLUMN_STRUCT;
    } else if (is_in_row) {
        column->type = schema->fields[column->field].type;
    }
}

void rule_set_bind(RuleSet *rules, const Schema *schema) {
    for (size_t i = 0; i < rules->count; i++) {
        Rule *rule = &rules->rules[i];
        bool has_changed = false;
        for (size_t j = 0; j < rule->column_count; j++) {
            RuleColumn *column = &rule->columns[j];
            ColumnType type_before = column->type;
            bind_column(rules, column, schema);
            has_changed |= column->type != type_before;
        }
        Error error;
        if (has_changed) {
            rule->problem = compile(rules, rule, &error) == STATUS_OK
                                ? NULL
                                : arena_string(&rules->arena, error.message);
        }
    }
}

static void bind_row(const Rule *rule, const Batch *batch, size_t row, Slice record) {
    sqlite3_stmt *statement = rule->query.statement;
    for (size_t i = 0; i < rule->column_count; i++) {
        RuleColumn *column = &rule->columns[i];
        int slot = (int)i + 1;
        if (column->is_from_record) {
            column->was_seen |= rule_field_bind(statement, slot, record, column->name, column->use,
                                                &column->scratch);
        } else if (column->field == FIELD_NONE) {
            sqlite3_bind_null(statement, slot);
        } else {
            sql_bind_cell(statement, slot, batch, (size_t)column->field, row);
        }
    }
}

static const char *reason_of_failure(RuleSet *rules, const Rule *rule, const char *cause) {
    rules->reason.size = 0;
    buffer_append_format(&rules->reason, "the rule for \"%s\" failed: %s", rule->source.reason,
                         cause);
    return buffer_string(&rules->reason);
}

const char *rule_set_match(RuleSet *rules, const Batch *batch, size_t row, Slice record) {
    for (size_t i = 0; i < rules->count; i++) {
        Rule *rule = &rules->rules[i];
        if (rule->problem != NULL) {
            return reason_of_failure(rules, rule, rule->problem);
        }
        Error error;
        bind_row(rule, batch, row, record);
        rules->checks_left = MAX_CHECKS_PER_ROW;
        Status status = sandbox_step(rules->sandbox, &rule->query, &error);
        sqlite3_reset(rule->query.statement);
        if (status == STATUS_OK) {
            return rule->source.reason;
        }
        if (status != STATUS_END) {
            return reason_of_failure(rules, rule,
                                     status == STATUS_CANCELLED ? "it takes too many steps"
                                                                : error.message);
        }
    }
    return NULL;
}

const char *rule_set_missing_column(const RuleSet *rules, size_t index) {
    for (size_t i = 0; i < rules->count; i++) {
        for (size_t j = 0; j < rules->rules[i].column_count; j++) {
            const RuleColumn *column = &rules->rules[i].columns[j];
            bool is_first_mention = column->field == FIELD_NONE && !column->was_seen;
            for (size_t earlier = 0; earlier < i; earlier++) {
                is_first_mention &= !has_column(&rules->rules[earlier], column->name);
            }
            if (is_first_mention && index-- == 0) {
                return column->name;
            }
        }
    }
    return NULL;
}
