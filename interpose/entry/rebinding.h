/* Corrects references that the dynamic linker bound past the recorder, or to it by mistake. */
#pragma once

/* The objects that this thread loads next will prefer their own dependencies to our exports. */
void rebinding_expect_deep_load(void);

/* Deals with those objects, if their initialisers have not done so. */
void rebinding_catch_up(void);
