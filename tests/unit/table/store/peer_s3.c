/* Run by tests/e2e/test_s3_driver.py, with an empty place in VARVE_TEST_S3 and the AWS_* variables.
 */
#include <stdlib.h>

#include "base/fault.h"
#include "base/memory.h"
#include "base/uuid.h"
#include "table/store/conformance.h"

static int new_location(void **state) {
    *state = string_format("%s/%s", getenv("VARVE_TEST_S3"), uuid_text(uuid_random()).text);
    return 0;
}

static int forget_location(void **state) {
    fault_configure("");
    free(*state);
    return 0;
}

int main(void) {
    ASSERT(getenv("VARVE_TEST_S3") != NULL && getenv("AWS_ENDPOINT_URL") != NULL);
    return store_conformance_run("s3", new_location, forget_location);
}
