/* From a frame to the handler of its API, on the thread that suits it. */
#pragma once

#include "stream/broker/request.h"

/* A request that cannot be served is finished by this: refused or, for ApiVersions, answered. */
void dispatch_decode(Request *request);
void dispatch_start(Request *request);
