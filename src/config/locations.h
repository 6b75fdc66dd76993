/* Where the settings put things: files, the data directory, the store and the catalog. */
#pragma once

#include "config/settings.h"
#include "config/yaml_tree.h"

/* A path in the file starts from the file's folder, wherever the command is run. */
const char *locations_path(Settings *settings, const Node *mapping, const char *key,
                           const char *fallback);

/* Rather than PostgreSQL's URL, or its string of keyword=value pairs. */
bool locations_catalog_is_file(const char *location);

/* Fills in the data directory and the settings of the three seams. `given_dir` is the flag's or the
 * variable's. An error never quotes more of a URL than its scheme. */
MUST_CHECK Status locations_read(Settings *settings, const Node *root, const Node *environment,
                                 const char *given_dir, Error *error);
