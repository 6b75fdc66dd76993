/* The libraries for other servers, TLS and Snappy take several times as long to load as the rest of
 * a command takes to start. So on x86-64 each is loaded at the first call of one of its functions,
 * without the caller's knowing. A library that cannot be loaded ends the process. */
#pragma once

/* Finds every function now, so that none can end the process later: for one that changes data, or
 * may come to be short of descriptors or outlive an upgrade of the libraries. */
void on_demand_load_all(void);
