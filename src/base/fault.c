#include "base/fault.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

enum { MAX_RULES = 8, MAX_TOLD_BYTES = 300 };

typedef struct {
    const char *point;
    const char *subject_text;
    const char *action;
    long hits_left;
    bool repeats;
} Rule;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *rule_text;
static Rule rules[MAX_RULES];
static _Atomic size_t rule_count;
static atomic_bool has_fired;
static _Thread_local const char *required_text;

static Rule parse_rule(char *text) {
    char *subject_text = strsep(&text, "=");
    Rule rule = {.point = strsep(&subject_text, "@"), .action = strsep(&text, ":"), .hits_left = 1};
    ASSERT(rule.action != NULL);
    rule.subject_text = subject_text;
    if (text != NULL) {
        rule.hits_left = strtol(text, &text, 10);
        rule.repeats = *text == '+';
    }
    return rule;
}

void fault_configure(const char *new_rules) {
    pthread_mutex_lock(&mutex);
    free(rule_text);
    rule_text = string_copy(new_rules);
    size_t count = 0;
    for (char *rest = rule_text; rest != NULL && *rest != '\0';) {
        ASSERT(count < MAX_RULES);
        rules[count++] = parse_rule(strsep(&rest, ","));
    }
    rule_count = count;
    has_fired = false;
    pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void configure_from_environment(void) {
    const char *text = getenv("VARVE_TEST_FAULTS");
    if (text != NULL) {
        fault_configure(text);
    }
}

void fault_narrow_thread(const char *text) {
    required_text = text;
}

static bool rule_fires(Rule *rule, const char *point, const char *subject) {
    if (strcmp(rule->point, point) != 0 && strcmp(rule->point, "*") != 0) {
        return false;
    }
    if (rule->subject_text != NULL &&
        (subject == NULL || strstr(subject, rule->subject_text) == NULL)) {
        return false;
    }
    if (required_text != NULL &&
        (rule->subject_text == NULL || strstr(rule->subject_text, required_text) == NULL)) {
        return false;
    }
    rule->hits_left--;
    return rule->hits_left == 0 || (rule->hits_left < 0 && rule->repeats);
}

static int perform(const char *action, const char *point, const char *subject) {
    has_fired = true;
    if (strcmp(action, "tell") == 0) {
        (void)fprintf(stderr, "fault point: %s %.*s\n", point, MAX_TOLD_BYTES,
                      subject != NULL ? subject : "");
        return 0;
    }
    if (strcmp(action, "error") == 0) {
        return EIO;
    }
    if (strcmp(action, "full") == 0) {
        return ENOSPC;
    }
    if (strcmp(action, "hold") == 0) {
        pthread_mutex_unlock(&mutex);
        while (access("varve-test-hold", F_OK) == 0) {
            clock_sleep_us(10 * US_PER_MS);
        }
        pthread_mutex_lock(&mutex);
        return 0;
    }
    ASSERT(strcmp(action, "kill") == 0 || strcmp(action, "stop") == 0);
    (void)raise(strcmp(action, "kill") == 0 ? SIGKILL : SIGSTOP);
    return 0;
}

int fault_point(const char *point, const char *subject) {
    if (LIKELY(rule_count == 0)) {
        return 0;
    }
    int code = 0;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < rule_count && code == 0; i++) {
        if (rule_fires(&rules[i], point, subject)) {
            code = perform(rules[i].action, point, subject);
        }
    }
    pthread_mutex_unlock(&mutex);
    return code;
}

Status fault_check(const char *point, const char *subject, Error *error) {
    int code = fault_point(point, subject);
    return code == 0 ? STATUS_OK : error_from_errno(error, code, "%s", point);
}

bool fault_has_fired(void) {
    return has_fired;
}
