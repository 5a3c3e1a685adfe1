/* JUnit XML: one test case for each program or label, failed by the findings that it caused. */
#include "base/text.h"
#include "render/ci/subject.h"
#include "render/renderers.h"
#include "words/wording.h"

struct test_case {
    const char *name;
    LIST(const struct finding *) failures;
};

static void put(FILE *out, const char *text)
{
    text_print_markup(out, text);
}

static void put_failure(FILE *out, const struct test_case *test)
{
    const struct finding *first = test->failures.items[0];
    fprintf(out, "      <failure type=\"%s\" message=\"", kinds[first->kind].name);
    put(out, pool_format("%s, at %s", subject_headline(first),
                         place_with_function(stack_site(subject_stack(first)))));
    fputs("\">", out);
    FOR_EACH(finding, test->failures) {
        put(out, pool_format("%s: %s", kinds[(*finding)->kind].name, subject_headline(*finding)));
        const struct stack *stack = subject_stack(*finding);
        for (size_t i = stack->site; i < stack->depth; i++) {
            fputs("\n    ", out);
            put(out, place_as_caller(stack->frames[i]));
        }
        fputs("\n  help: ", out);
        put(out, wording_advice(*finding));
        fputc('\n', out);
    }
    fputs("</failure>\n", out);
}

/* An extra test case for the run itself, where that was incomplete or saw no call. */
static void put_run_case(FILE *out, const struct report *report, const char *outcome)
{
    fprintf(out, "    <testcase classname=\"refaudit\" name=\"recording\">\n      <%s message=\"",
            outcome);
    put(out, wording_summary(report));
    fputs("\">", out);
    FOR_EACH(problem, report->problems) {
        put(out, *problem);
        fputc('\n', out);
    }
    fprintf(out, "</%s>\n    </testcase>\n", outcome);
}

void render_junit(FILE *out, const struct report *report, const struct options *options)
{
    (void)options;
    LIST(struct test_case *) tests = {0};
    struct map_entry *by_name = NULL;
    size_t failed = 0;
    FOR_EACH(process, report->processes) {
        void **slot = map_slot(&by_name, process_identity(*process), 0);
        if (!*slot) {
            APPEND(tests, *slot = pool_allocate(1, sizeof(struct test_case)));
            ((struct test_case *)*slot)->name = wording_process_within(*process, SIZE_MAX);
        }
    }
    FOR_EACH(finding, report->findings) {
        for (size_t i = 0; (*finding)->gate.fails && i < (*finding)->shares.count; i++) {
            struct test_case *test =
                *map_slot(&by_name, process_identity((*finding)->shares.items[i].process), 0);
            failed += !test->failures.count;
            if (!test->failures.count || test->failures.items[test->failures.count - 1] != *finding)
                APPEND(test->failures, *finding);
        }
    }
    bool has_error =
        report->verdict == VERDICT_INCOMPLETE || (!report->calls && report->gate_failed);
    bool is_skipped = !has_error && !report->calls;
    fprintf(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"refaudit\" "
        "tests=\"%zu\" failures=\"%zu\" errors=\"%d\" skipped=\"%d\">\n",
        tests.count + has_error + is_skipped, failed, has_error, is_skipped);
    FOR_EACH(test, tests) {
        fputs("    <testcase classname=\"refaudit\" name=\"", out);
        put(out, (*test)->name);
        fputs("\">\n", out);
        if ((*test)->failures.count)
            put_failure(out, *test);
        fputs("    </testcase>\n", out);
    }
    if (has_error || is_skipped)
        put_run_case(out, report, has_error ? "error" : "skipped");
    fputs("  </testsuite>\n</testsuites>\n", out);
}
