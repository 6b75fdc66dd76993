#include "table/catalog/leases.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/logging.h"
#include "table/catalog/steps.h"

/* In /proc/PID/stat, counted from the state, which follows the name. See proc(5). */
enum { STAT_FIELDS_BEFORE_START_TIME = 19 };

/* The leases that a thread of this process is using. The catalog may list others under its id: one
 * whose release failed, or whose taking was committed and yet reported as failed. */
typedef struct Use {
    char *name;
    int64_t token;
    struct Use *next;
} Use;

static pthread_mutex_t uses_mutex = PTHREAD_MUTEX_INITIALIZER;
static Use *uses;

static Use **find_use(Lease lease) {
    Use **link = &uses;
    while (*link != NULL &&
           ((*link)->token != lease.token || strcmp((*link)->name, lease.name) != 0)) {
        link = &(*link)->next;
    }
    return link;
}

static bool is_in_use(Lease lease) {
    pthread_mutex_lock(&uses_mutex);
    bool is_found = *find_use(lease) != NULL;
    pthread_mutex_unlock(&uses_mutex);
    return is_found;
}

static void begin_use(Lease lease) {
    Use *use = memory_zeroed(1, sizeof *use);
    pthread_mutex_lock(&uses_mutex);
    *use = (Use){string_copy(lease.name), lease.token, uses};
    uses = use;
    pthread_mutex_unlock(&uses_mutex);
}

static void end_use(Lease lease) {
    pthread_mutex_lock(&uses_mutex);
    Use **link = find_use(lease);
    Use *use = *link;
    if (use != NULL) {
        *link = use->next;
        free(use->name);
        free(use);
    }
    pthread_mutex_unlock(&uses_mutex);
}

/* Names the space in which this process's id has its meaning: one boot of one kernel, and one
 * container. Empty if the system does not say. */
static const char *machine_identity(Buffer *out) {
    Error ignored;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0 ||
        file_read_all("/proc/sys/kernel/random/boot_id", KIB, out, &ignored) != STATUS_OK) {
        return "";
    }
    out->size = strcspn(buffer_string(out), "\n");
    buffer_append_format(out, "/%ju", (uintmax_t) namespace.st_ino);
    return buffer_string(out);
}

typedef struct {
    int64_t start; /* tells it from a later process with the same id; 0 if unknown */
    bool is_zombie;
} ProcessFacts;

static ProcessFacts process_facts(pid_t id) {
    ProcessFacts facts = {0};
    Error ignored;
    Buffer text = {0};
    char *path = string_format("/proc/%d/stat", id);
    const char *field = file_read_all(path, 16 * KIB, &text, &ignored) == STATUS_OK
                            ? strrchr(buffer_string(&text), ')')
                            : NULL;
    facts.is_zombie = field != NULL && strncmp(field, ") Z", 3) == 0;
    for (int i = 0; field != NULL && i <= STAT_FIELDS_BEFORE_START_TIME; i++) {
        field = strchr(field + 1, ' ');
    }
    facts.start = field == NULL ? 0 : strtoll(field, NULL, 10);
    free(path);
    buffer_free(&text);
    return facts;
}

/* False where in doubt. */
static bool process_has_died(pid_t id, int64_t start) {
    if (kill(id, 0) != 0 && errno == ESRCH) {
        return true;
    }
    ProcessFacts facts = process_facts(id);
    return facts.is_zombie || (facts.start != 0 && start != 0 && facts.start != start);
}

static void require_free(Transaction *transaction, const char *name, const char *machine,
                         int64_t now_us) {
    Rows rows =
        transaction_query(transaction,
                          "SELECT machine, process_id, process_start, token, expires_us FROM "
                          "leases WHERE name = $1 AND expires_us > $2",
                          WITH(as_text(name), as_integer(now_us)));
    if (!rows_next(&rows)) {
        return;
    }
    bool is_here = strcmp(rows_text(&rows), machine) == 0 && *machine != '\0';
    pid_t holder = (pid_t)rows_integer(&rows);
    int64_t start = rows_integer(&rows);
    Lease listed = {.name = name, .token = rows_integer(&rows)};
    bool is_abandoned =
        is_here && (holder == getpid() ? !is_in_use(listed) : process_has_died(holder, start));
    if (!is_abandoned) {
        transaction_fail(
            transaction, STATUS_CONFLICT, "the lease \"%s\" is held by process %d%s until %s", name,
            holder, is_here ? "" : " of another machine", instant_text(rows_integer(&rows)).text);
    }
}

Status catalog_take_lease(Catalog *catalog, const char *name, int64_t duration_us, Lease *lease,
                          Error *error) {
    Buffer text = {0};
    const char *machine = machine_identity(&text);
    int64_t start = process_facts(getpid()).start;
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    int64_t now_us = transaction_now_us(&transaction);
    require_free(&transaction, name, machine, now_us);
    int64_t token = transaction_integer(
        &transaction,
        "INSERT INTO leases VALUES ($1, 1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE SET token "
        "= leases.token + 1, "
        "expires_us = $2, machine = $3, process_id = $4, process_start = $5 RETURNING token",
        WITH(as_text(name), as_integer(now_us + duration_us), as_text(machine),
             as_integer(getpid()), as_integer(start)));
    buffer_free(&text);
    /* Before the commit, which shows the lease to this process's other threads. */
    Lease taken = {name, token, duration_us, clock_steady_us()};
    begin_use(taken);
    if (transaction_end(&transaction) == STATUS_OK) {
        *lease = taken;
    } else {
        end_use(taken);
    }
    return transaction.status;
}

void lease_require(Transaction *transaction, const Lease *lease) {
    if (lease != NULL &&
        !transaction_run(transaction,
                         "SELECT 1 FROM leases WHERE name = $1 AND token = $2 AND expires_us > 0",
                         WITH(as_text(lease->name), as_integer(lease->token)))) {
        transaction_fail(transaction, STATUS_CONFLICT,
                         "the lease \"%s\" is no longer this worker's", lease->name);
    }
}

Status catalog_renew_lease(Catalog *catalog, const Lease *lease, int64_t duration_us,
                           Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    int64_t expires_us = transaction_now_us(&transaction) + duration_us;
    lease_require(&transaction, lease);
    transaction_run(&transaction, "UPDATE leases SET expires_us = $2 WHERE name = $1",
                    WITH(as_text(lease->name), as_integer(expires_us)));
    if (transaction_end(&transaction) == STATUS_CONFLICT) {
        end_use(*lease);
    }
    return transaction.status;
}

Status catalog_keep_lease(Catalog *catalog, Lease *lease, Error *error) {
    int64_t now_us = clock_steady_us();
    if (now_us - lease->kept_us < lease->duration_us / 10) {
        return STATUS_OK;
    }
    lease->kept_us = now_us;
    return catalog_renew_lease(catalog, lease, lease->duration_us, error);
}

Status catalog_release_lease(Catalog *catalog, const Lease *lease, Error *error) {
    end_use(*lease);
    Transaction transaction = transaction_begin(catalog, TRANSACTION_WRITE, error);
    transaction_run(&transaction, "UPDATE leases SET expires_us = 0 WHERE name = $1 AND token = $2",
                    WITH(as_text(lease->name), as_integer(lease->token)));
    return transaction_end(&transaction);
}

void catalog_release_lease_or_warn(Catalog *catalog, const Lease *lease, const char *component) {
    Error error;
    if (catalog_release_lease(catalog, lease, &error) != STATUS_OK) {
        logging_write_error(LOG_LEVEL_WARNING, component, &error);
    }
}

Status catalog_has_lease(Catalog *catalog, const char *prefix, bool *is_held, Error *error) {
    Transaction transaction = transaction_begin(catalog, TRANSACTION_READ, error);
    int64_t now_us = transaction_now_us(&transaction);
    *is_held = transaction_run(
        &transaction,
        "SELECT 1 FROM leases WHERE expires_us > $2 AND substr(name, 1, length($1)) = $1 LIMIT 1",
        WITH(as_text(prefix), as_integer(now_us)));
    return transaction_end(&transaction);
}
