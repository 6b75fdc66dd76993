/* An application's producer settings, from a Java properties file or librdkafka's name=value. */
#pragma once

#include "config/property.h"

/* The names come dotted, in lower case, and without the prefixes that Spring, Kafka Connect and
 * Kafka Streams give a producer's settings. Any failure is STATUS_USAGE, and quotes no value. */
MUST_CHECK Status properties_file_read(const char *path, Arena *arena, PropertyList *properties,
                                       Error *error);
