/* varve.yaml, its chosen environment, the VARVE_* variables and the global flags, as typed
 * settings. Immutable once loaded, so threads may share them. */
#pragma once

#include "config/cron.h"
#include "config/s3_settings.h"
#include "config/security_settings.h"
#include "config/table_definition.h"
#include "config/topic_definition.h"

#define SETTINGS_MIN_ARCHIVE_MEMORY_BYTES (16 * MIB)

typedef struct {
    char host[256]; /* a name or an IP address, without brackets */
    uint16_t port;
} Address;

/* HOST:PORT or [IPV6]:PORT. STATUS_USAGE if it is neither. */
MUST_CHECK Status address_parse(const char *text, Address *address, Error *error);
const char *address_text(const Address *address, Arena *arena);

/* The `broker:` block: the embedded broker's defaults. */
typedef struct {
    bool auto_create_topics;     /* auto.create.topics.enable */
    int32_t default_partitions;  /* num.partitions */
    int32_t min_insync_replicas; /* min.insync.replicas */
} BrokerSettings;

typedef enum {
    SCHEDULE_PARTITION_VACUUM,
    SCHEDULE_LOG_VACUUM,
    SCHEDULE_REJECTS_VACUUM,
    SCHEDULE_COUNT
} ScheduleKind;

typedef struct {
    const char *job;  /* "log_vacuum" */
    const char *text; /* as written */
    Cron cron;
} Schedule;

typedef struct {
    Arena arena;                     /* owns every string and array below */
    const char *file;                /* NULL if there is none */
    const char *environment;         /* NULL if there is none */
    const char *const *environments; /* all that the file has */
    size_t environment_count;
    const char *project;
    const char *data_dir;  /* the environment's own */
    const char *storage;   /* the store's location */
    const char *catalog;   /* the catalog's location, which may hold a password */
    bool storage_is_local; /* a directory */
    bool catalog_is_local; /* a file */
    /* Such a value may differ from one machine to the next. */
    bool data_dir_has_variable;
    bool storage_has_variable;
    bool servers_have_variable;
    S3Settings s3;
    bool uses_kafka;             /* rather than the embedded log */
    PropertyList kafka;          /* librdkafka's settings */
    const char *schema_registry; /* a URL, which may hold a password; or NULL */
    int64_t allotment_bytes;     /* 0 for none */
    Address listen;
    Address advertise; /* where clients are told to connect; with port 0 if it is not set */
    Address http;
    SecuritySettings security;
    size_t archive_memory_bytes;
    BrokerSettings broker;
    const char *timezone; /* of the schedules; NULL for the machine's */
    Schedule schedules[SCHEDULE_COUNT];
    int64_t partition_vacuum_grace_us;
    int64_t log_vacuum_max_age_us;
    int64_t rejects_vacuum_max_age_us;
    const TopicDefinition *topics;
    size_t topic_count;
    const TableDefinition *tables;
    size_t table_count;
    /* Under `is_survey`, the variables that are not set. */
    const char *const *unset_variables;
    size_t unset_variable_count;
} Settings;

/* The global flags; NULL where one was not given. */
typedef struct {
    const char *config;
    const char *environment;
    const char *data_dir;
    /* For looking at the file away from where it runs. With no environment chosen this gives only
     * their names, and a value whose variable is not set stays as written or, if it cannot
     * be text, has its default. Such settings must not be used to reach anything. */
    bool is_survey;
} SettingsFlags;

/* Flag beats variable beats file. Any failure is STATUS_USAGE. Free `settings` either way. */
MUST_CHECK Status settings_load(const SettingsFlags *flags, Settings *settings, Error *error);
void settings_free(Settings *settings);

/* These give NULL for what the file does not name. A table's letter case is ignored. */
const TopicDefinition *settings_find_topic(const Settings *settings, const char *name);
const TableDefinition *settings_find_table(const Settings *settings, const char *name);
