#include "stream/broker/login.h"

#include <endian.h>
#include <stdlib.h>

#include "base/counters.h"
#include "base/text.h"
#include "stream/broker/handlers.h"
#include "stream/broker/loop.h"
#include "stream/broker/sasl.h"

enum {
    MAX_REQUESTS = 8,     /* a client needs five at most */
    DENIAL_DELAY_MS = 100 /* as in Kafka: it slows a client that retries without a pause */
};

typedef enum {
    AWAITS_HANDSHAKE,
    AWAITS_REQUEST, /* SaslAuthenticate */
    AWAITS_TOKEN,
    COMPLETE,
    FAILED,
} Stage;

struct Login {
    Stage stage;
    int request_count;
    SaslExchange exchange;
};

Login *login_new(Gate *gate) {
    Login *login = memory_zeroed(1, sizeof *login);
    login->exchange.gate = gate;
    return login;
}

void login_free(Login *login) {
    if (login != NULL) {
        sasl_exchange_free(&login->exchange);
        free(login);
    }
}

bool login_is_complete(const Login *login) {
    return login == NULL || login->stage == COMPLETE;
}

bool login_is_revoked(const Login *login) {
    return login != NULL && login->stage == COMPLETE &&
           !gate_still_admits(login->exchange.gate, login_user(login),
                              &login->exchange.account.seal);
}

Slice login_user(const Login *login) {
    return buffer_slice(&login->exchange.user);
}

bool login_expects_token(const Login *login) {
    return login != NULL && login->stage == AWAITS_TOKEN;
}

const char *login_objection(Login *login, int api_key) {
    if (login_is_complete(login)) {
        return NULL;
    }
    if (login->stage == FAILED || ++login->request_count > MAX_REQUESTS) {
        return "it keeps asking without logging in";
    }
    bool is_allowed = api_key == API_API_VERSIONS || api_key == API_SASL_HANDSHAKE ||
                      api_key == API_SASL_AUTHENTICATE;
    return is_allowed ? NULL : "it did not log in (the listener requires SASL)";
}

static void end_delay(Request *request) {
    event_free(request->state);
    request_finish_silently(request);
}

static void on_delay_over(evutil_socket_t descriptor, short events, void *request) {
    (void)descriptor, (void)events;
    end_delay(request);
}

/* Sends the response, if there is one, after a pause, and then closes the connection. */
static void fail(Request *request, const char *reason) {
    if (request->peer->login != NULL) {
        request->peer->login->stage = FAILED;
    }
    counter_add(COUNTER_FAILED_LOGINS, "kafka", 1);
    if (request->response != NULL) {
        api_encode_response(&request->reply, &request->header, request->response);
    }
    request->refusal = reason;
    request->state = loop_timer(request->services->loop, on_delay_over, request);
    request->hurry = end_delay;
    loop_timer_set(request->state, DENIAL_DELAY_MS);
}

void start_sasl_handshake(Request *request) {
    const char *name = ((const SaslHandshakeRequest *)request->message)->mechanism;
    SaslHandshakeResponse *response = request->response;
    Login *login = request->peer->login;
    if (login == NULL) {
        response->error_code = KAFKA_UNSUPPORTED_SASL_MECHANISM;
        fail(request, "it wants to log in, but there are no security.kafka.users");
        return;
    }
    response->mechanisms = (const char **)sasl_mechanism_names;
    response->mechanism_count = SASL_MECHANISM_COUNT;
    size_t mechanism = text_position(name, sasl_mechanism_names, SASL_MECHANISM_COUNT);
    if (login->stage != AWAITS_HANDSHAKE) {
        response->error_code = KAFKA_ILLEGAL_SASL_STATE;
        fail(request, "it began to log in a second time");
    } else if (mechanism == SASL_MECHANISM_COUNT) {
        response->error_code = KAFKA_UNSUPPORTED_SASL_MECHANISM;
        fail(request, arena_format(&request->arena, "the SASL mechanism \"%s\" is not offered",
                                   text_excerpt(slice_of_string(name)).text));
    } else {
        login->exchange.mechanism = (SaslMechanism)mechanism;
        login->stage = request->header.version == 0 ? AWAITS_TOKEN : AWAITS_REQUEST;
        request_answer(request);
    }
}

/* Gives the reason for the log if the login has failed, or NULL. */
static const char *take_step(Request *request, Slice token, Slice *reply) {
    Login *login = request->peer->login;
    Buffer made = {0};
    SaslOutcome outcome = sasl_step(&login->exchange, token, &made);
    *reply = slice_of(arena_copy(&request->arena, buffer_slice(&made)), made.size);
    buffer_free(&made);
    const char *mechanism = sasl_mechanism_names[login->exchange.mechanism];
    if (outcome == SASL_MALFORMED) {
        return arena_format(&request->arena, "its %s message is malformed", mechanism);
    }
    if (outcome == SASL_DENIED) {
        /* An unknown name may be a password in the wrong place. */
        return login->exchange.account.exists
                   ? arena_format(&request->arena, "wrong password for user \"%s\" (%s)",
                                  text_excerpt(login_user(login)).text, mechanism)
                   : arena_format(&request->arena, "unknown user (%s)", mechanism);
    }
    if (outcome == SASL_ACCEPTED) {
        login->stage = COMPLETE;
    }
    return NULL;
}

static void take_bare_token(Request *request) {
    Slice reply;
    const char *reason = take_step(request, slice_of(request->frame, request->frame_bytes), &reply);
    if (reason != NULL) {
        fail(request, reason);
        return;
    }
    uint32_t size = htobe32((uint32_t)reply.size);
    buffer_append(&request->reply, &size, sizeof size);
    buffer_append_slice(&request->reply, reply);
    request_finish_silently(request);
}

void start_sasl_authenticate(Request *request) {
    SaslAuthenticateResponse *response = request->response;
    const Login *login = request->peer->login;
    if (request->is_bare_token) {
        take_bare_token(request);
        return;
    }
    if (login == NULL || login->stage != AWAITS_REQUEST) {
        response->error_code = KAFKA_ILLEGAL_SASL_STATE;
        response->error_message = "SaslAuthenticate must follow a SaslHandshake";
        fail(request, response->error_message);
        return;
    }
    const char *reason = take_step(
        request, ((const SaslAuthenticateRequest *)request->message)->token, &response->token);
    if (reason == NULL) {
        request_answer(request);
        return;
    }
    *response = (SaslAuthenticateResponse){
        .error_code = KAFKA_SASL_AUTHENTICATION_FAILED,
        .error_message = "Authentication failed: invalid user name or password"};
    fail(request, reason);
}
