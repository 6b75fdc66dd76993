/* Settings that a server may replace while its threads still use them. */
#pragma once

#include "config/settings.h"

/* Takes over what `loaded` owns, and leaves it empty. The result has one user. */
const Settings *settings_share(Settings *loaded);
/* Only for a result of settings_share. Returns its argument. */
const Settings *settings_retain(const Settings *shared);
/* The last user frees them. Takes NULL. */
void settings_release(const Settings *shared);
