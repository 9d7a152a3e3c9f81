/* For tests of code that waits: cmocka, run as the loop's first task. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "render/base/text.h"

/* Returns the number of failures. */
int run_tests_in_loop(const struct CMUnitTest *tests, size_t count);

void expect_words(const char *text, const char *words);

/* Lets other tasks run until the condition holds, and fails the test if that never comes. */
#define AWAIT(condition)                                                                           \
    for (int tries = 0; !(condition); tries++) {                                                   \
        await_turn(tries, #condition);                                                             \
    }
void await_turn(int tries, const char *condition);

/* Writes a file in a folder that is removed when the loop ends, and gives its path. */
const char *scratch_file(const char *name, const char *text);
