/* How far a connection has come in proving whose it is, and what it may ask until then. */
#pragma once

#include "stream/broker/request.h"

enum { LOGIN_MAX_FRAME_BYTES = 16 << 10 };

/* These take NULL, which stands for a connection that needs no login. */
typedef struct Login Login;

void login_free(Login *login);
bool login_is_complete(const Login *login);
/* Whether its user has since been removed or been given another password. */
bool login_is_revoked(const Login *login);
/* Whether the next frame is a bare token, without a header. */
bool login_expects_token(const Login *login);
/* Counts a request, and says why it cannot be made yet; or NULL. */
const char *login_objection(Login *login, int api_key);

Login *login_new(Gate *gate);
/* Once it is complete. Safe from any thread that has one of its requests. */
Slice login_user(const Login *login);
