/* Named places where a test can make the program fail.
 *
 * VARVE_TEST_FAULTS holds comma-separated rules of the form POINT[@TEXT]=ACTION[:N[+]]:
 *   POINT   a place's name, or `*` for every place
 *   TEXT    only hits whose subject (a path, say) contains it count
 *   ACTION  kill (SIGKILL), stop (SIGSTOP, until SIGCONT), error (EIO), full (ENOSPC), hold
 *           (this thread alone, while the working directory has a file named varve-test-hold) or
 *           tell (only prints "fault point: POINT SUBJECT" to stderr)
 *   N       fire on the Nth hit, by default the first; with `+` on every later one too
 */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* Returns 0, or the errno that the caller is to fail with. `subject` may be NULL. */
int fault_point(const char *point, const char *subject);

/* The same, for a place that is no operation of its own. */
MUST_CHECK Status fault_check(const char *point, const char *subject, Error *error);

/* From now on this thread's hits count only for rules whose TEXT contains `text`, so that work in
 * the background does not use up a rule meant for another. */
void fault_narrow_thread(const char *text);

/* Replaces the rules; "" clears them. */
void fault_configure(const char *rules);
/* Whether any rule has fired since they were set, which is how a sweep knows it is done. */
bool fault_has_fired(void);
