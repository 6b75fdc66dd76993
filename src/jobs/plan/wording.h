/* Figures in sentences, and in lines for varve.yaml. */
#pragma once

#include "base/units.h"
#include "jobs/plan/plan.h"

/* Rounded: "4.2s", "54m", "2h 10m", "3d". */
UnitText spoken_duration(double seconds);
/* Rounded: "0.4", "3,600". */
UnitText spoken_number(double value);
UnitText spoken_size(double size_bytes);
/* "1 partition", "3 partitions" */
const char *spoken_count(int64_t count, const char *noun, Arena *arena);
/* "the measured 2.0 MB/s" */
const char *spoken_rate(const Traffic *traffic, Arena *arena);
/* Rounded up to what can be written in a few digits: "58GB", "1.5MB". */
UnitText written_size(int64_t size_bytes);
/* Rounded down in the same way: "53m", "4h". */
UnitText written_duration(double seconds);
