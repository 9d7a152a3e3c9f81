#include "agent/cli/value.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "render/base/text.h"

#define LONGEST_LABEL 63
#define LONGEST_DURATION (3650 * DAY)

/* "ms" stands before "m", which is its prefix. */
static const struct {
    const char *name;
    millis length;
} units[] = {{"ms", 1}, {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}};

/* Adds one number and its unit to `total`, and returns what follows them, or NULL. */
static const char *add_duration_part(const char *text, millis *total)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    millis count = 0;
    for (; isdigit((unsigned char)*text); text++) {
        count = count * 10 + (*text - '0');
        if (count > LONGEST_DURATION)
            return NULL;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (!text_starts_with(text, units[i].name))
            continue;
        if (count > (LONGEST_DURATION - *total) / units[i].length)
            return NULL;
        *total += count * units[i].length;
        return text + strlen(units[i].name);
    }
    return NULL;
}

bool value_to_duration(const char *text, millis *out)
{
    *out = 0;
    if (text_equal(text, "0"))
        return true;
    do {
        text = add_duration_part(text, out);
    } while (text && *text);
    return text != NULL;
}

bool value_to_switch(const char *text, bool *out)
{
    *out = text_equal(text, "true") || text_equal(text, "1");
    return *out || text_equal(text, "false") || text_equal(text, "0");
}

bool value_is_label(const char *text)
{
    size_t length = strlen(text);
    if (length == 0 || length > LONGEST_LABEL || text[0] == '-' || text[length - 1] == '-')
        return false;
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == length;
}

static bool check_number(const struct flag *flag, const char *text, struct error *error)
{
    int64_t number = 0;
    if (text_to_integer(text, &number) && number >= flag->minimum && number <= INT_MAX)
        return true;
    return error_set(error, "must be a whole number from %lld up, not \"%s\"",
                     (long long)flag->minimum, text);
}

static bool check_duration(const struct flag *flag, const char *text, struct error *error)
{
    SCOPED_ARENA(arena);
    millis duration = 0;
    if (!value_to_duration(text, &duration))
        return error_set(error, "must be a duration such as 30s, 10m or 1h30m, not \"%s\"", text);
    if (duration < flag->minimum)
        return error_set(error, "must be at least %s", duration_text(&arena, flag->minimum));
    return true;
}

static bool check_choice(const struct flag *flag, const char *text, struct error *error)
{
    SCOPED_ARENA(arena);
    for (const char *const *choice = flag->choices; *choice; choice++) {
        if (text_equal(*choice, text))
            return true;
    }
    return error_set(error, "must be %s, not \"%s\"", flag_choices_text(&arena, flag), text);
}

bool value_check(const struct flag *flag, const char *text, struct error *error)
{
    bool on = false;
    if (text_is_empty(text))
        return error_set(error, "needs a value, but was given an empty one");
    switch (flag->kind) {
    case FLAG_SWITCH:
        return value_to_switch(text, &on) ||
               error_set(error, "must be true or false, not \"%s\"", text);
    case FLAG_LABEL:
        return value_is_label(text) ||
               error_set(error,
                         "must be at most %d lower-case letters, digits and inner dashes, "
                         "not \"%s\"",
                         LONGEST_LABEL, text);
    case FLAG_NUMBER:
        return check_number(flag, text, error);
    case FLAG_DURATION:
        return check_duration(flag, text, error);
    case FLAG_CHOICE:
        return check_choice(flag, text, error);
    case FLAG_TEXT:
        break;
    }
    return true;
}
