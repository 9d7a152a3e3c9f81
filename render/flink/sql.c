#include "render/flink/sql.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "render/base/memory.h"
#include "render/base/text.h"

#define BLANKS " \t\n\r\f"
#define QUOTES "'`\""

struct splitter {
    struct arena *arena;
    const char *text;
    struct sql_script script;
    const char *open_set; /* where the statement set begins that has not ended yet */
};

static void give_up(struct splitter *splitter, const char *at, const char *problem)
{
    if (splitter->script.problem == NULL) {
        splitter->script.problem = problem;
        splitter->script.problem_at = at;
    }
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$' ||
           (unsigned char)character >= 0x80;
}

/* A quote is written twice to stand for itself. Only in E'...' does a backslash escape. */
static const char *past_quoted(struct splitter *splitter, const char *start)
{
    size_t before = (size_t)(start - splitter->text);
    bool has_escapes = *start == '\'' && before > 0 && toupper((unsigned char)start[-1]) == 'E' &&
                       (before == 1 || !is_in_word(start[-2]));
    const char *at = start + 1;
    for (; *at != '\0'; at++) {
        bool is_escape = *at == *start ? at[1] == *start : has_escapes && *at == '\\';
        if (is_escape && at[1] != '\0') {
            at++;
        } else if (*at == *start) {
            return at + 1;
        }
    }
    give_up(splitter, start, arena_printf(splitter->arena, "this %c is never closed", *start));
    return at;
}

/* A hint is made of tokens, so a string in it may hold what would end a comment. */
static const char *past_comment(struct splitter *splitter, const char *start)
{
    const char *at = start + strlen("/*");
    bool is_hint = *at == '+';
    while (*at != '\0' && !text_starts_with(at, "*/")) {
        at = is_hint && strchr(QUOTES, *at) != NULL ? past_quoted(splitter, at) : at + 1;
    }
    if (*at == '\0') {
        give_up(splitter, start, "this /* is never closed");
        return at;
    }
    return at + strlen("*/");
}

/* The bare value of a SET may be a URI, whose slashes begin no comment. */
static const char *past_blanks(struct splitter *splitter, const char *at, bool is_in_set)
{
    while (true) {
        at += strspn(at, BLANKS);
        if (text_starts_with(at, "--") ||
            (text_starts_with(at, "//") && !(is_in_set && strchr(BLANKS, at[-1]) == NULL))) {
            at += strcspn(at, "\n");
        } else if (text_starts_with(at, "/*") && at[2] != '+') {
            at = past_comment(splitter, at);
        } else {
            return at;
        }
    }
}

static struct sql_token token_at(struct splitter *splitter, const char *start)
{
    struct sql_token token = {SQL_OTHER, start, 1};
    if (strchr(QUOTES, *start) != NULL) {
        token.kind = *start == '\'' ? SQL_STRING : SQL_OTHER;
        token.length = (size_t)(past_quoted(splitter, start) - start);
    } else if (text_starts_with(start, "/*")) {
        token.length = (size_t)(past_comment(splitter, start) - start);
    } else if (is_in_word(*start)) {
        token.kind = SQL_WORD;
        while (is_in_word(start[token.length])) {
            token.length++;
        }
    }
    return token;
}

/* How many tokens those words are, or 0 if the statement does not start with them. */
static size_t count_leading(struct sql_statement statement, const char *words)
{
    size_t count = 0;
    for (; *words != '\0'; count++) {
        size_t length = strcspn(words, " ");
        if (count == statement.count || statement.tokens[count].length != length ||
            strncasecmp(statement.tokens[count].start, words, length) != 0) {
            return 0;
        }
        words += length + (words[length] == ' ');
    }
    return count;
}

bool sql_starts_with(struct sql_statement statement, const char *words)
{
    return count_leading(statement, words) > 0;
}

bool sql_is_insert(struct sql_statement statement)
{
    return sql_starts_with(statement, "INSERT") || sql_starts_with(statement, "EXECUTE INSERT");
}

static void add_statement(struct splitter *splitter, struct sql_statement statement)
{
    static const char *const openings[] = {"EXECUTE STATEMENT SET BEGIN", "STATEMENT SET BEGIN",
                                           "BEGIN STATEMENT SET"};
    for (size_t i = 0; splitter->open_set == NULL && i < ARRAY_LENGTH(openings); i++) {
        size_t count = count_leading(statement, openings[i]);
        if (count > 0) {
            splitter->open_set = statement.tokens[0].start;
            statement = (struct sql_statement){statement.tokens + count, statement.count - count};
        }
    }
    if (statement.count == 0) {
        return;
    }
    if (splitter->open_set != NULL && statement.count == 1 && sql_starts_with(statement, "END")) {
        splitter->open_set = NULL;
    } else if (splitter->open_set != NULL && !sql_is_insert(statement)) {
        give_up(splitter, statement.tokens[0].start,
                "a statement set holds only INSERT statements, and closes with END;");
    } else {
        *ARENA_PUSH(splitter->arena, splitter->script.statements, splitter->script.count) =
            statement;
    }
}

static void mark_options(struct sql_token *tokens, size_t count)
{
    struct sql_statement statement = {tokens, count};
    bool may_have = sql_starts_with(statement, "CREATE") || sql_starts_with(statement, "ALTER");
    for (size_t i = 4; may_have && i < count; i++) {
        struct sql_statement lead = {&tokens[i - 4], 2};
        bool is_in_list = sql_starts_with(lead, "WITH (") || sql_starts_with(lead, "SET (") ||
                          (tokens[i - 4].kind == SQL_OPTION && tokens[i - 3].start[0] == ',');
        if (is_in_list && tokens[i - 2].kind == SQL_STRING && tokens[i - 1].start[0] == '=' &&
            tokens[i].kind == SQL_STRING) {
            tokens[i].kind = SQL_OPTION;
        }
    }
}

/* Gives where the next one begins. */
static const char *read_statement(struct splitter *splitter, const char *at)
{
    struct sql_token *tokens = NULL;
    size_t count = 0;
    at = past_blanks(splitter, at, false);
    while (*at != '\0' && *at != ';') {
        struct sql_token token = token_at(splitter, at);
        *ARENA_PUSH(splitter->arena, tokens, count) = token;
        at = past_blanks(splitter, at + token.length,
                         sql_starts_with((struct sql_statement){tokens, count}, "SET"));
    }
    mark_options(tokens, count);
    add_statement(splitter, (struct sql_statement){tokens, count});
    return at + (*at == ';');
}

struct sql_script sql_split(struct arena *arena, const char *text)
{
    struct splitter splitter = {.arena = arena, .text = text};
    while (*text != '\0' && splitter.script.problem == NULL) {
        text = read_statement(&splitter, text);
    }
    if (splitter.open_set != NULL) {
        give_up(&splitter, splitter.open_set, "this statement set has no END;");
    }
    return splitter.script;
}

const char *sql_end_of(struct sql_statement statement)
{
    const struct sql_token *last = &statement.tokens[statement.count - 1];
    return last->start + last->length;
}

/* One string without its quotes, or one run of bare characters; otherwise NULL. */
static const char *text_of(struct arena *arena, struct sql_statement part)
{
    if (part.count == 0) {
        return NULL;
    }
    const char *start = part.tokens[0].start;
    size_t length = (size_t)(sql_end_of(part) - start);
    if (part.count == 1 && part.tokens[0].kind == SQL_STRING && length >= 2) {
        return arena_text_sized(arena, start + 1, length - 2);
    }
    return strcspn(start, BLANKS QUOTES) >= length ? arena_text_sized(arena, start, length) : NULL;
}

struct sql_setting sql_setting_of(struct arena *arena, struct sql_statement statement)
{
    size_t sign = 1;
    while (sign < statement.count && statement.tokens[sign].start[0] != '=') {
        sign++;
    }
    if (sign == statement.count) {
        return (struct sql_setting){0};
    }
    struct sql_statement key = {statement.tokens + 1, sign - 1};
    struct sql_statement value = {statement.tokens + sign + 1, statement.count - sign - 1};
    struct sql_setting setting = {text_of(arena, key), text_of(arena, value)};
    return setting.value != NULL ? setting : (struct sql_setting){0};
}
