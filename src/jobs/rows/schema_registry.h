/* The schemas that records name, cached for all threads. A thread of its own fetches them, so that
 * a registry that hangs holds up only those who choose to ask again. */
#pragma once

#include "jobs/rows/registry_client.h"

typedef struct SchemaRegistry SchemaRegistry;

/* Touches nothing until it is asked. With a NULL `url`, asking fails and says what to set. */
NEVER_NULL SchemaRegistry *schema_registry_new(const char *url);
/* Abandons a request under way. Every schema must have been released. */
void schema_registry_free(SchemaRegistry *registry);

/* Waits a moment at most. STATUS_END if there is no answer yet, so ask again. Any other failure
 * comes once a few attempts have failed; for as long as someone asks on, more are made and logged.
 */
MUST_CHECK Status schema_registry_acquire(SchemaRegistry *registry, const SchemaId *id,
                                          const WriterSchema **schema, Error *error);
/* Accepts NULL. */
void schema_registry_release(const WriterSchema *schema);
/* A refusal is believed only for a while, since the id may be registered later. */
bool schema_registry_is_outdated(const WriterSchema *schema);
