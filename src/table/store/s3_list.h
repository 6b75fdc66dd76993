/* Listings, a page at a time. Keys that are no paths of a store, such as the markers that consoles
 * make for folders, are passed over. */
#pragma once

#include "table/store/s3_request.h"
#include "table/store/store.h"

MUST_CHECK Status s3_list(const S3Bucket *bucket, const char *folder, StoreVisitor visit,
                          void *context, Error *error);
MUST_CHECK Status s3_list_uploads(const S3Bucket *bucket, StoreVisitor visit, void *context,
                                  Error *error);
