/* Long texts that share what they have in common. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "render/base/buffer.h"
#include "render/base/shared_text.h"

static void any_bytes_come_back_as_they_were(void **state)
{
    (void)state;
    char bytes[3000] = {0};
    for (size_t i = 1500; i < sizeof(bytes); i++) {
        bytes[i] = (char)(i * i / 7);
    }
    memcpy(bytes + 100, "namenamenam", sizeof("namenamenam"));
    for (size_t length = 0; length <= sizeof(bytes); length++) {
        SCOPED_ARENA(arena);
        struct shared_text *text = shared_text_new(bytes, length, length % 2 == 0 ? "name" : NULL);
        const char *copy = shared_text_copy(&arena, text);
        shared_text_free(text);
        assert_int_equal(memcmp(copy, bytes, length), 0);
        assert_int_equal(copy[length], '\0');
    }
    assert_int_equal(shared_text_total(), 0);
}

static void write_spec(struct buffer *out, size_t number)
{
    for (size_t i = 0; i < 400; i++) {
        buffer_printf(out, "{\"name\":\"SETTING_%zu\",\"value\":\"a value of some length\"},", i);
        if (i % 200 == 0) {
            buffer_printf(out, "\"job-%zu\",", number * number);
        }
    }
}

static void texts_that_differ_here_and_there_share_the_rest(void **state)
{
    (void)state;
    struct shared_text *texts[100];
    size_t apart = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        SCOPED_BUFFER(spec);
        write_spec(&spec, i);
        texts[i] = shared_text_new(spec.bytes, spec.length, NULL);
        apart += spec.length;
    }
    assert_true(shared_text_total() < apart / 10);

    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        SCOPED_ARENA(arena);
        SCOPED_BUFFER(spec);
        write_spec(&spec, i);
        assert_string_equal(shared_text_copy(&arena, texts[i]), buffer_text(&spec));
        shared_text_free(texts[i]);
    }
    assert_int_equal(shared_text_total(), 0);
}

static void texts_that_differ_only_in_their_own_word_share_all_else(void **state)
{
    (void)state;
    SCOPED_BUFFER(one);
    SCOPED_BUFFER(other);
    write_spec(&one, 3);
    write_spec(&other, 100);
    struct shared_text *first = shared_text_new(one.bytes, one.length, "job-9");
    size_t before = shared_text_total();
    struct shared_text *second = shared_text_new(other.bytes, other.length, "job-10000");
    assert_int_equal(shared_text_total() - before, strlen("job-10000"));
    shared_text_free(first);
    shared_text_free(second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_come_back_as_they_were),
        cmocka_unit_test(texts_that_differ_here_and_there_share_the_rest),
        cmocka_unit_test(texts_that_differ_only_in_their_own_word_share_all_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
