/* Compiles only if the recorder's own declarations agree with the JDK's headers. */
#include "stacks/java/interfaces.h"

#include <jvmti.h>
#include <stddef.h>
#include <string.h>

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define TOOL_SLOT(ours, name) SAME(ours * sizeof(void *), offsetof(struct jvmtiInterface_1_, name))

SAME(JAVA_JNI_VERSION, JNI_VERSION_1_2);
SAME(JAVA_TOOL_VERSION, JVMTI_VERSION_1_0);
SAME(JAVA_GET_ENV * sizeof(void *), offsetof(struct JNIInvokeInterface_, GetEnv));
TOOL_SLOT(JAVA_DEALLOCATE, Deallocate);
TOOL_SLOT(JAVA_GET_CLASS_SIGNATURE, GetClassSignature);
TOOL_SLOT(JAVA_GET_SOURCE_FILE_NAME, GetSourceFileName);
TOOL_SLOT(JAVA_GET_CLASS_LOADER, GetClassLoader);
TOOL_SLOT(JAVA_GET_METHOD_NAME, GetMethodName);
TOOL_SLOT(JAVA_GET_METHOD_DECLARING_CLASS, GetMethodDeclaringClass);
TOOL_SLOT(JAVA_GET_LINE_NUMBER_TABLE, GetLineNumberTable);
TOOL_SLOT(JAVA_GET_STACK_TRACE, GetStackTrace);
TOOL_SLOT(JAVA_ADD_CAPABILITIES, AddCapabilities);
SAME(sizeof(struct java_frame), sizeof(jvmtiFrameInfo));
SAME(offsetof(struct java_frame, location), offsetof(jvmtiFrameInfo, location));
SAME(sizeof(struct java_line_start), sizeof(jvmtiLineNumberEntry));
SAME(offsetof(struct java_line_start, line), offsetof(jvmtiLineNumberEntry, line_number));
SAME(JAVA_CAPABILITY_WORDS * sizeof(uint32_t), sizeof(jvmtiCapabilities));

int main(void)
{
    static const jvmtiCapabilities theirs = {.can_get_source_file_name = 1,
                                             .can_get_line_numbers = 1};
    static const uint32_t ours[JAVA_CAPABILITY_WORDS] = {JAVA_CAN_GET_FILES | JAVA_CAN_GET_LINES};
    return memcmp(&theirs, ours, sizeof ours) != 0;
}
