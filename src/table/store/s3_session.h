/* What all of a process's S3 stores share, for as long as it runs: the settings, the credentials,
 * the connections, and threads for requests that go side by side. */
#pragma once

#include <stdatomic.h>

#include "base/http_client.h"
#include "table/store/aws_credentials.h"

typedef struct {
    AwsSetup setup;
    AwsCredentials *credentials;
    HttpClient *client;
    /* From then on a refusal is an outage to wait out, and no longer a mistake in the settings. */
    atomic_bool has_worked;
} S3Session;

void s3_session_configure(const S3Settings *settings);
/* Contacts nothing. */
MUST_CHECK Status s3_session_get(S3Session **session, Error *error);

/* A command looks at its storage more than once as it starts, and should wait for a wrong address
 * only once. So until something has worked, a failure to get any answer stands for a moment. */
void s3_session_note_silence(const Error *error);
MUST_CHECK Status s3_session_recall_silence(Error *error);

/* Work for the session's threads, as the first member of its own state. It waits for no other. */
typedef struct S3Task S3Task;

struct S3Task {
    Status (*run)(S3Task *task, Error *error);
    bool is_running;
    Error error;
};

void s3_task_start(S3Task *task, Status (*run)(S3Task *task, Error *error));
bool s3_task_is_running(S3Task *task);
void s3_task_join(S3Task *task);
/* Joins it, and gives the result of its last run; a zeroed task has succeeded. Sets `error` only
 * for a failure. */
MUST_CHECK Status s3_task_wait(S3Task *task, Error *error);
