#include "app/service/data_owner.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stream/client/data_lock.h"

enum { NOBODY = 65534 };

/* Root's, if the file is not there. */
static uid_t owner_of(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? facts.st_uid : 0;
}

/* This goes by what Varve made, since a container's root may well be lent a user's directory. */
Status data_owner_check(const Settings *settings, Error *error) {
    if (geteuid() != 0) {
        return STATUS_OK;
    }
    char *log = string_format("%s/" STREAM_LOG_FOLDER, settings->data_dir);
    uid_t owner = owner_of(log);
    free(log);
    if (owner == 0 && settings->catalog_is_local) {
        owner = owner_of(settings->catalog);
    }
    /* Where root is mapped to another account, as on NFS, root may have made them itself. */
    if (owner == 0 || owner == NOBODY) {
        return STATUS_OK;
    }
    const struct passwd *account = getpwuid(owner);
    char *name = account != NULL ? string_copy(account->pw_name) : string_format("'#%u'", owner);
    error_set(error, STATUS_USAGE,
              "the data in %s belongs to user %s, who could not read the files that root would add",
              settings->data_dir, name);
    error_hint(error, "run the command as that user: sudo -u %s varve ...", name);
    free(name);
    return error->status;
}
