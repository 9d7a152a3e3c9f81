/* Finds the statements of a Flink SQL script, by the rules of Flink's own lexer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "render/base/arena.h"

enum sql_token_kind {
    SQL_WORD,
    SQL_STRING, /* with its quotes */
    SQL_OPTION, /* a string that is a value in CREATE's WITH ('key' = 'value'), or ALTER's SET */
    SQL_OTHER,  /* a quoted name, a hint, or one character */
};

/* Points into the script. */
struct sql_token {
    enum sql_token_kind kind;
    const char *start;
    size_t length;
};

/* Has at least one token, and neither comments nor the closing semicolon among them. */
struct sql_statement {
    const struct sql_token *tokens;
    size_t count;
};

struct sql_script {
    /* Each INSERT of a statement set is a statement by itself, and the set's own words are gone. */
    struct sql_statement *statements;
    size_t count;
    const char *problem; /* why the rest cannot be split, or NULL */
    const char *problem_at;
};

struct sql_script sql_split(struct arena *arena, const char *text);

/* Whether the statement's first tokens are these words, in any case. One space stands between. */
bool sql_starts_with(struct sql_statement statement, const char *words);
bool sql_is_insert(struct sql_statement statement);

struct sql_setting {
    const char *key;
    const char *value;
};

/* Of SET 'key' = 'value', where either may lack its quotes. The key is NULL for any other form. */
struct sql_setting sql_setting_of(struct arena *arena, struct sql_statement statement);

/* Just past the statement's last token. */
const char *sql_end_of(struct sql_statement statement);
