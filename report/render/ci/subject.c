#include "render/ci/subject.h"

#include "words/wording.h"

const struct stack *subject_stack(const struct finding *finding)
{
    const struct holding *lead = finding_leading_holder(finding);
    return lead ? lead->stack : finding->stack;
}

const char *subject_headline(const struct finding *finding)
{
    const struct frame *own = stack_site(finding->stack);
    if (finding->kind != KIND_EXHAUSTION || own->place == stack_site(subject_stack(finding))->place)
        return wording_headline(finding);
    return pool_format("%s (refused at %s)", wording_headline(finding), place_with_function(own));
}
