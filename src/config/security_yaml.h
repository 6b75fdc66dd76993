/* The `security:` block as it is written. */
#pragma once

#include "config/settings.h"
#include "config/shape.h"

extern const Shape security_keys[];

/* `node` has been checked, and may be NULL. */
MUST_CHECK Status security_yaml_read(Settings *settings, const Node *node, Error *error);
