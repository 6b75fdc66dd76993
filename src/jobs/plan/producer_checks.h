/* What a producer's settings can lose, repeat or reorder, given its client's defaults. */
#pragma once

#include "jobs/plan/checks.h"

typedef enum {
    CLIENT_JAVA,
    CLIENT_LIBRDKAFKA,
    CLIENT_VARVE, /* `varve produce`: librdkafka's names, with safer defaults */
} ProducerClient;

typedef struct {
    ProducerClient client;
    const PropertyList *properties;
    const char *subject; /* the topic for CLIENT_VARVE, and otherwise the file */
    bool is_loss_tolerant;
} ProducerUnderCheck;

/* No value is quoted but those of the few settings that are judged, so no secret is. */
void check_producer(const Checker *checker, const ProducerUnderCheck *producer);
/* The values that are judged, and which of them are defaults, so that a wrong file or client shows.
 */
const char *producer_describe(const ProducerUnderCheck *producer, Arena *arena);
