#include "jobs/plan/producer_checks.h"

#include <strings.h>

#include "base/text.h"
#include "jobs/plan/wording.h"

enum { ACKS_FROM_ALL = -1, IDEMPOTENT_IN_FLIGHT = 5, LIBRDKAFKA_IN_FLIGHT = 1000000 };

#define IN_FLIGHT "max.in.flight.requests.per.connection"

static const char *const client_names[] = {[CLIENT_JAVA] = "the Java client",
                                           [CLIENT_LIBRDKAFKA] = "librdkafka",
                                           [CLIENT_VARVE] = "varve produce"};

typedef struct {
    int64_t value;
    bool is_set;
} Choice;

typedef struct {
    const Checker *checker;
    const ProducerUnderCheck *producer;
    const char *who;
    Choice acks;
    Choice retries;
    Choice in_flight;
    Choice idempotence;
} Judgement;

static void add(const Judgement *judgement, const char *code, Severity severity,
                const char *message, const char *fix) {
    checker_add(
        judgement->checker,
        (Risk){code, severity, .subject = judgement->producer->subject,
               .message = arena_format(judgement->checker->arena, "%s %s", judgement->who, message),
               .fix = fix});
}

static bool parse_acks(ProducerClient client, const char *text, int64_t *value) {
    *value = ACKS_FROM_ALL;
    return strcasecmp(text, "all") == 0 ||
           units_parse_integer(text, -1, client == CLIENT_LIBRDKAFKA ? 1000 : 1, value,
                               &(Error){0}) == STATUS_OK;
}

static bool parse_count(ProducerClient client, const char *text, int64_t *value) {
    (void)client;
    return units_parse_integer(text, 0, INT32_MAX, value, &(Error){0}) == STATUS_OK;
}

static bool parse_positive(ProducerClient client, const char *text, int64_t *value) {
    return parse_count(client, text, value) && *value > 0;
}

static bool parse_switch(ProducerClient client, const char *text, int64_t *value) {
    static const char *const words[] = {"false", "true", "f", "t", "0", "1"};
    size_t position = 0;
    Status status = units_parse_choice(text, words, client == CLIENT_JAVA ? 2 : COUNT_OF(words),
                                       &position, &(Error){0});
    *value = (int64_t)(position % 2);
    return status == STATUS_OK;
}

/* `alias` is librdkafka's other name for the setting, which Java ignores. */
static Choice read_choice(const Judgement *judgement, const char *name, const char *alias,
                          bool (*parse)(ProducerClient, const char *, int64_t *),
                          int64_t otherwise) {
    const ProducerUnderCheck *producer = judgement->producer;
    Arena *arena = judgement->checker->arena;
    Choice choice = {.value = otherwise};
    for (size_t i = 0; i < producer->properties->count; i++) {
        const Property *property = &producer->properties->items[i];
        int64_t value = 0;
        if (strcmp(property->name, name) != 0 &&
            (producer->client == CLIENT_JAVA || alias == NULL ||
             strcmp(property->name, alias) != 0)) {
            continue;
        }
        if (parse(producer->client, property->value, &value)) {
            choice = (Choice){value, true};
        } else if (strstr(property->value, "${") == NULL) {
            add(judgement, "producer-invalid", SEVERITY_ERROR,
                arena_format(arena, "has %s=%s, which %s refuses", property->name,
                             text_excerpt(slice_of_string(property->value)).text,
                             client_names[producer->client]),
                arena_format(arena, "correct %s, or leave it out", property->name));
        }
    }
    return choice;
}

static void read_choices(Judgement *judgement) {
    const ProducerUnderCheck *producer = judgement->producer;
    bool is_librdkafka = producer->client == CLIENT_LIBRDKAFKA;
    judgement->acks =
        read_choice(judgement, "acks", "request.required.acks", parse_acks, ACKS_FROM_ALL);
    judgement->retries =
        read_choice(judgement, "retries", "message.send.max.retries", parse_count, INT32_MAX);
    judgement->in_flight = read_choice(judgement, IN_FLIGHT, "max.in.flight", parse_positive,
                                       is_librdkafka ? LIBRDKAFKA_IN_FLIGHT : IDEMPOTENT_IN_FLIGHT);
    judgement->idempotence =
        read_choice(judgement, "enable.idempotence", NULL, parse_switch, !is_librdkafka);
    /* Transactions ask for idempotence. */
    const char *transactional_id = properties_get(producer->properties, "transactional.id");
    if (transactional_id != NULL && transactional_id[0] != '\0' && !judgement->idempotence.is_set) {
        judgement->idempotence = (Choice){1, true};
    }
}

static bool has_too_many_in_flight(const Judgement *judgement) {
    return judgement->in_flight.is_set && judgement->in_flight.value > IDEMPOTENT_IN_FLIGHT;
}

/* What rules idempotence out, or NULL. */
static const char *obstacle(const Judgement *judgement, Arena *arena) {
    if (has_too_many_in_flight(judgement)) {
        return arena_format(arena, IN_FLIGHT "=%lld", (long long)judgement->in_flight.value);
    }
    if (judgement->acks.value != ACKS_FROM_ALL) {
        return arena_format(arena, "acks=%lld", (long long)judgement->acks.value);
    }
    return judgement->retries.value == 0 ? "retries=0" : NULL;
}

/* Why a producer that starts is not idempotent; NULL if it is, or if it does not start. */
static const char *settle_idempotence(const Judgement *judgement) {
    Arena *arena = judgement->checker->arena;
    ProducerClient client = judgement->producer->client;
    const char *conflict = obstacle(judgement, arena);
    if (judgement->idempotence.value == 0) {
        return judgement->idempotence.is_set ? "enable.idempotence=false"
                                             : "librdkafka leaves it off by default";
    }
    if (conflict == NULL) {
        return NULL;
    }
    /* Java does not give way to too many requests in flight. */
    if (!judgement->idempotence.is_set &&
        (client == CLIENT_VARVE || !has_too_many_in_flight(judgement))) {
        return arena_format(arena, "%s turns it off unasked", conflict);
    }
    add(judgement, "producer-invalid", SEVERITY_ERROR,
        arena_format(arena, "has idempotence%s and %s, with which %s does not start",
                     judgement->idempotence.is_set ? "" : " by default", conflict,
                     client_names[client]),
        "set acks=all, retries above 0 and " IN_FLIGHT "=5 or fewer");
    return NULL;
}

static const char *idempotence_fix(const Judgement *judgement) {
    return arena_format(judgement->checker->arena, "set enable.idempotence=true%s%s",
                        judgement->acks.value != ACKS_FROM_ALL ? " and acks=all" : "",
                        has_too_many_in_flight(judgement) ? " and " IN_FLIGHT "=5" : "");
}

static void judge_retries(const Judgement *judgement, const char *why_not_idempotent) {
    Arena *arena = judgement->checker->arena;
    const char *retries = judgement->retries.value == INT32_MAX
                              ? "retries until its time is up"
                              : arena_format(arena, "retries %s",
                                             spoken_count(judgement->retries.value, "time", arena));
    if (judgement->in_flight.value > 1) {
        add(judgement, "retries-reorder", SEVERITY_WARNING,
            arena_format(arena,
                         "%s with %s requests in flight%s and no idempotence (%s), so a retried "
                         "batch can land after later ones",
                         retries, units_count_text(judgement->in_flight.value).text,
                         judgement->in_flight.is_set ? "" : " by default", why_not_idempotent),
            arena_format(arena, "%s; or else " IN_FLIGHT "=1", idempotence_fix(judgement)));
    }
    add(judgement, "retries-duplicate", SEVERITY_WARNING,
        arena_format(
            arena, "%s without idempotence (%s), so a batch whose answer was lost is stored twice",
            retries, why_not_idempotent),
        idempotence_fix(judgement));
}

static void judge_acks(const Judgement *judgement) {
    int64_t acks = judgement->acks.value;
    if ((acks == 0 || acks == 1) && !judgement->producer->is_loss_tolerant) {
        add(judgement, "acks-may-lose", SEVERITY_WARNING,
            acks == 0 ? "has acks=0, so it never learns that a record did not arrive"
                      : "has acks=1, so a record is acknowledged before it is safe, and is lost if "
                        "its broker fails just then",
            "set acks=all, or \"loss_tolerant: true\" on a topic that can bear the loss");
    }
}

void check_producer(const Checker *checker, const ProducerUnderCheck *producer) {
    Judgement judgement = {
        .checker = checker,
        .producer = producer,
        .who = arena_format(checker->arena,
                            producer->client == CLIENT_VARVE ? "the producer of topic \"%s\""
                                                             : "the producer in %s",
                            producer->subject),
    };
    read_choices(&judgement);
    const char *why_not_idempotent = settle_idempotence(&judgement);
    judge_acks(&judgement);
    if (judgement.retries.value == 0) {
        add(&judgement, "no-retries", SEVERITY_WARNING,
            "has retries=0, so each restart of a broker or change of leader fails its records",
            "leave retries out and set enable.idempotence=true; delivery.timeout.ms bounds the "
            "wait");
    } else if (why_not_idempotent != NULL) {
        judge_retries(&judgement, why_not_idempotent);
    }
}

static const char *choice_text(const char *name, const char *value, Choice choice, Arena *arena) {
    return arena_format(arena, "%s=%s%s", name,
                        value != NULL ? value
                                      : arena_format(arena, "%lld", (long long)choice.value),
                        choice.is_set ? "" : " (default)");
}

const char *producer_describe(const ProducerUnderCheck *producer, Arena *arena) {
    Judgement judgement = {.checker = &(Checker){NULL, &(Findings){0}, arena},
                           .producer = producer,
                           .who = producer->subject};
    read_choices(&judgement);
    bool is_idempotent = settle_idempotence(&judgement) == NULL;
    if (producer->client == CLIENT_LIBRDKAFKA && is_idempotent && !judgement.in_flight.is_set) {
        judgement.in_flight.value = IDEMPOTENT_IN_FLIGHT;
    }
    return arena_format(arena, "for %s, %s means %s, %s, %s, %s", client_names[producer->client],
                        producer->subject,
                        choice_text("acks", judgement.acks.value == ACKS_FROM_ALL ? "all" : NULL,
                                    judgement.acks, arena),
                        choice_text("retries", NULL, judgement.retries, arena),
                        choice_text(IN_FLIGHT, NULL, judgement.in_flight, arena),
                        choice_text("enable.idempotence", is_idempotent ? "true" : "false",
                                    judgement.idempotence, arena));
}
