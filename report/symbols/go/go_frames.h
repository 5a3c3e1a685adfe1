/* Says whose code a frame of a Go program is: Go's, cgo's, a dependency's or the user's. */
#pragma once

#include "model/model.h"
#include "symbols/go/go_table.h"

void go_frames_name(struct frame *frame, const struct go_table *table,
                    const struct go_place *place);

/* In Go's runtime or standard library, or in a stub that cgo or the compiler has written. */
bool go_frames_is_passage(const struct frame *frame);

/* Go or C code of a module in the module cache or in a vendor folder. */
bool go_frames_is_dependency(const struct frame *frame);

/*
 * What a dependency makes when the user's code calls it is the user's to release, since Go runs no
 * destructors. What it makes by itself, as it starts or in its own goroutine, is its own.
 */
bool go_frames_acts_for_caller(const struct frame *frame, const struct stack *stack);

/* cgo puts a call that passes pointers in a closure, to check them. The user wrote its caller. */
bool go_frames_is_cgos_closure(const struct stack *stack, size_t nth);

/* The site, or a dependency's line where no frame is the user's and the site would be a stub. */
size_t go_frames_better_site(const struct stack *stack);
