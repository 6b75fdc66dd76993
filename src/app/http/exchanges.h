/* Sends replies, and runs the requests that wait for the catalog or for storage on threads of
 * their own, so that the event loop never waits. All of this is called on the loop's thread. */
#pragma once

#include <event2/event.h>
#include <event2/http.h>

#include "app/http/message.h"
#include "base/status.h"

/* Valid as long as `request` is. */
HttpRequest http_request_of(struct evhttp_request *request);
void http_send_text(struct evhttp_request *request, HttpCode code, const char *text);
/* Takes the reply's body. */
void http_send_json(struct evhttp_request *request, HttpReply reply);

typedef struct Exchanges Exchanges;
/* Runs on any of the threads, and gives JSON. */
typedef HttpReply ExchangeHandler(void *context, const HttpRequest *request);

MUST_CHECK Status exchanges_start(struct event_base *loop, ExchangeHandler *handler, void *context,
                                  Exchanges **exchanges, Error *error);
/* False if too many are under way, and the request is still the caller's to answer. */
bool exchanges_submit(Exchanges *exchanges, struct evhttp_request *request);
/* Once the loop has ended, and before its connections are freed: waits for the handlers. */
void exchanges_stop(Exchanges *exchanges);
/* Once the loop has been freed, and with it the replies that were never taken. */
void exchanges_free(Exchanges *exchanges);
