/* Reading JSON. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/json.h"

static void assert_reads_as(const char *text, const char *expected)
{
    SCOPED_ARENA(arena);
    const struct node *tree = json_try_parse(&arena, text);
    assert_non_null(tree);
    assert_string_equal(json_text(&arena, tree), expected);
}

static void values_keep_their_meaning_and_numbers_their_spelling(void **state)
{
    (void)state;
    assert_reads_as(" {\"a\" :\r\n[ 1.20 ,-0,1E+3,\t18446744073709551616 ] , \"\":{ }}\n",
                    "{\"a\":[1.20,-0,1E+3,18446744073709551616],\"\":{}}");
    assert_reads_as("[true,false,null,[],NaN,-Infinity]", "[true,false,null,[],null,null]");
    assert_reads_as("7", "7");
}

static void escapes_become_characters(void **state)
{
    (void)state;
    assert_reads_as("\"\\\"\\\\\\/\\n\\t\\r\\b\\f\"", "\"\\\"\\\\/\\n\\t\\u000d\\u0008\\u000c\"");
    assert_reads_as("\"\\u003c\\u00E9→\\ud83d\\ude00\"", "\"<é→😀\"");
    assert_reads_as("\"\\ud83d\\u0041\\ude00\\ud83d\"", "\"\uFFFDA\uFFFD\uFFFD\"");
}

static void a_repeated_key_takes_the_last_value_in_a_map_of_any_size(void **state)
{
    (void)state;
    SCOPED_ARENA(arena);
    SCOPED_BUFFER(text);
    for (int i = 0; i < 300; i++) {
        buffer_printf(&text, "%c\"k%d\":%d", i == 0 ? '{' : ',', i % 100, i);
    }
    buffer_add(&text, "}");
    const struct node *map = json_try_parse(&arena, buffer_text(&text));
    assert_int_equal(map_count(map), 100);
    for (size_t i = 0; i < 100; i++) {
        assert_int_equal(node_as_integer(map->entries[i].value, 0), 200 + i);
    }
}

static void what_is_not_json_is_refused_with_its_place(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",  " ",  "<html>",  "[1,]", "[1 2]", "{\"a\"}",     "{a:1}", "{\"a\":1,}", "01", "1.",
        "-", "1e", "\"\\x\"", "nul",  "{} {}", "\"\\u12g4\"", "[1}",   "{\"a\":1]",
    };
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        assert_null(json_try_parse(&arena, texts[i]));
    }
    assert_null(json_parse(&arena, "[1;2]", 5, &error));
    assert_string_equal(error.message, "not JSON: a comma or ] is expected at byte 2");
}

/* Each copy has no byte to spare, so the sanitizer would see a read past its end. */
static void a_text_that_is_cut_short_anywhere_is_refused(void **state)
{
    (void)state;
    static const char whole[] = "{\"a\":[-1.5e3,true,null,\"x\\n\\ud83d\\ude00\"],\"b\":{}}";
    for (size_t length = 1; length < strlen(whole); length++) {
        SCOPED_ARENA(arena);
        SCOPED_ERROR(error);
        AUTO_FREE char *copy = memcpy(memory_alloc(length), whole, length);
        assert_null(json_parse(&arena, copy, length, &error));
    }
}

static void nesting_without_end_is_refused(void **state)
{
    (void)state;
    static char text[100000];
    SCOPED_ARENA(arena);
    SCOPED_ERROR(error);
    assert_null(json_parse(&arena, memset(text, '[', sizeof(text)), sizeof(text), &error));
    assert_string_equal(error.message, "not JSON: it is nested too deeply at byte 256");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_keep_their_meaning_and_numbers_their_spelling),
        cmocka_unit_test(escapes_become_characters),
        cmocka_unit_test(a_repeated_key_takes_the_last_value_in_a_map_of_any_size),
        cmocka_unit_test(what_is_not_json_is_refused_with_its_place),
        cmocka_unit_test(a_text_that_is_cut_short_anywhere_is_refused),
        cmocka_unit_test(nesting_without_end_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
