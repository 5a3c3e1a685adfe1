/*
 * Tells whether a thread may call into the JVM now. No public interface says, so this reads
 * HotSpot's record of the thread, using the tables of fields that HotSpot exports for debuggers.
 */
#pragma once

#include "linker/elf_image.h"

/* Returns false for a JVM that lacks those tables, or some field. */
bool hotspot_learn(const struct elf_image *jvm);

/* Takes the calling thread's JNIEnv. */
bool hotspot_can_be_called(const void *environment);
