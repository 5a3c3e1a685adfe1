/*
 * The parts of JNI and JVMTI that the recorder uses, so that it builds without a JDK. Both are
 * tables of functions whose order is fixed. A test compares all this with the JDK's headers.
 */
#pragma once

#include <stdint.h>

enum {
    JAVA_JNI_VERSION = 0x00010002,
    JAVA_TOOL_VERSION = 0x30010000,
    JAVA_CAN_GET_FILES = 1 << 11,
    JAVA_CAN_GET_LINES = 1 << 12,
    JAVA_CAPABILITY_WORDS = 4,
    JAVA_NATIVE_LOCATION = -1,
};

/* Positions in the tables, from 0. The first is the JavaVM's, and the rest are JVMTI's. */
enum java_slot {
    JAVA_GET_ENV = 6,
    JAVA_DEALLOCATE = 46,
    JAVA_GET_CLASS_SIGNATURE = 47,
    JAVA_GET_SOURCE_FILE_NAME = 49,
    JAVA_GET_CLASS_LOADER = 56,
    JAVA_GET_METHOD_NAME = 63,
    JAVA_GET_METHOD_DECLARING_CLASS = 64,
    JAVA_GET_LINE_NUMBER_TABLE = 69,
    JAVA_GET_STACK_TRACE = 103,
    JAVA_ADD_CAPABILITIES = 141,
};

struct java_frame {
    void *method;
    int64_t location;
};

struct java_line_start {
    int64_t location;
    int32_t line;
};
