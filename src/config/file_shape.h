/* Every key of varve.yaml. */
#pragma once

#include "config/shape.h"

extern const Shape file_shape;
/* Kafka's topic settings and Varve's additions to them. Their numbers are bytes or milliseconds. */
extern const Shape kafka_topic_keys[];

/* What `start` stands for, if not an instant. */
#define START_NUMBER_EARLIEST INT64_MIN
#define START_NUMBER_LATEST INT64_MAX
