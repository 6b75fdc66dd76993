/* Simulated power cuts. It follows the syncs that pass the file seam, and so knows what a cut would
 * leave of a directory tree. One tree is followed at a time, changed by one thread at a time. */
#pragma once

#include "support/testing.h"

/* `root` is an empty directory. `before_sync` is called whenever a sync is about to take effect. */
void power_cut_follow(const char *root, void (*before_sync)(void *context), void *context);
void power_cut_stop(void);

/* Writes what a cut now would leave to the new directory `image`. Without `luck` that is only what
 * was synced. With it, some later names and appended bytes have reached the disk too, and some of
 * those bytes read as zeroes. */
void power_cut_image(const char *image, Random *luck);
