#include "cli/top/screen.h"

#include "base/terminal.h"
#include "cli/top/table.h"
#include "model/places.h"

enum {
    STACK_ROWS = 8
};

static void draw(struct view *view, int key)
{
    if (key == 'g' || key == 'l' || key == 'b' || key == 'r')
        view->order = key;
    view_sort(view);
    size_t at = 0;
    for (size_t i = 0; i < view->rows.count; i++)
        at = view->rows.items[i].key == view->selected ? i : at;
    at += (size_t)(key == KEY_DOWN && at + 1 < view->rows.count);
    at -= (size_t)(key == KEY_UP && at > 0);
    const struct row *selected = view->rows.count ? &view->rows.items[at] : NULL;
    view->selected = selected ? selected->key : 0;

    unsigned rows = terminal_rows(), stack_rows = rows >= 2 * STACK_ROWS ? STACK_ROWS : 0;
    /* The 2 is for the empty line above the stack, and the line of keys below it. */
    size_t taken = table_other_lines(view) + stack_rows + 2, room = rows > taken ? rows - taken : 1;
    fputs("\033[H", stdout);
    table_print(stdout, view, at < room ? 0 : at - room + 1, room, true);
    fputs("\033[K\n", stdout);
    const struct stack *stack = selected ? selected->finding->stack : NULL;
    for (size_t i = 0; stack && i < stack_rows && stack->site + i < stack->depth; i++)
        table_print_line(stdout, "",
                         pool_format("  %s %s",
                                     i ? "called from" : pool_format("%s in", stack->call),
                                     place_as_caller(stack->frames[stack->site + i])),
                         "\033[K\n");
    printf("\033[J\033[%u;1H\033[2mup, down: select   sort by g: growth  l: live  b: bytes  r: "
           "rate   q: "
           "quit\033[0m",
           rows);
    fflush(stdout);
}

void screen_watch(struct view *view, double interval)
{
    terminal_enter();
    bool is_there = true;
    for (int key = KEY_NONE; key != KEY_QUIT && is_there;) {
        draw(view, key);
        double wait = interval - view_age(view);
        key = terminal_read_key(wait > 0 ? (int)(wait * 1000) + 1 : 0);
        bool was_running = view_is_running(view);
        if (view_age(view) >= interval)
            is_there = view_refresh(view) && (view_is_running(view) || !was_running);
    }
    terminal_leave();
    view_sort(view);
    if (!is_there) {
        table_print(stdout, view, 0, STACK_ROWS, false);
        puts("refaudit: the program has ended");
    }
}
