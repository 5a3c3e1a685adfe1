/* Says whose code a frame of a Go program is: Go's, cgo's, a dependency's or the user's. */
#pragma once

#include "model/model.h"
#include "symbols/go/go_table.h"

void go_frames_name(struct frame *frame, const struct go_table *table,
                    const struct go_place *place);

/*
 * Whether the frame is in Go's runtime or standard library, or in a stub that cgo or the compiler
 * has written. Such a frame only passes a call on.
 */
bool go_frames_only_forwards(const struct frame *frame);

/* Whether the frame is Go or C code of a module in Go's module cache, or in a vendor folder. */
bool go_frames_is_dependency(const struct frame *frame);

/*
 * Whether the frame is a dependency's, and works for the user's code. Go runs no destructors, so
 * the user must release a handle that a dependency makes when the user's code calls it. A handle
 * that the dependency makes by itself, at start-up or in its own goroutine, is the dependency's.
 */
bool go_frames_acts_for_caller(const struct frame *frame, const struct stack *stack);

/*
 * cgo wraps a call that passes pointers in a closure that checks them. The user did not write that
 * closure, only its caller.
 */
bool go_frames_is_cgos_closure(const struct stack *stack, size_t nth);

/*
 * Returns the stack's site. But if no frame is the user's, and the site is a stub or has no file,
 * this returns a dependency's frame instead.
 */
size_t go_frames_better_site(const struct stack *stack);
