#include "render/spec/jar.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "render/base/names.h"
#include "render/base/text.h"
#include "render/base/units.h"
#include "render/spec/mounts.h"

static const char *local_path_of(const char *uri)
{
    static const char *const schemes[] = {"local://", "file://", "local:", "file:"};
    for (size_t i = 0; i < ARRAY_LENGTH(schemes); i++) {
        if (text_starts_with(uri, schemes[i])) {
            const char *path = uri + strlen(schemes[i]);
            return path[0] == '/' ? path : NULL;
        }
    }
    return NULL;
}

/* NULL if a percent sign begins no escape, or one of a control character. */
static const char *unescaped(struct arena *arena, const char *text)
{
    char *plain = arena_text(arena, text);
    char *end = plain;
    for (; *text != '\0'; text++, end++) {
        *end = *text;
        if (*text != '%') {
            continue;
        }
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2])) {
            return NULL;
        }
        *end = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        if (iscntrl((unsigned char)*end)) {
            return NULL;
        }
        text += 2;
    }
    *end = '\0';
    return plain;
}

static const char *python_file_among(const struct node *args)
{
    for (size_t i = 0; i + 1 < list_count(args); i++) {
        const char *word = args->items[i]->text;
        const char *next = args->items[i + 1]->text;
        if ((text_equal(word, "-py") || text_equal(word, "--python")) && next[0] == '/') {
            return next;
        }
    }
    return NULL;
}

bool jar_is_python_option(const char *word)
{
    static const char *const options[] = {"-py", "--python", "-pym", "--pyModule", NULL};
    return names_contain(options, word);
}

static bool is_python(const char *entry_class, const struct node *args)
{
    for (size_t i = 0; i < list_count(args); i++) {
        if (jar_is_python_option(args->items[i]->text)) {
            return true;
        }
    }
    return text_equal(entry_class, PYTHON_DRIVER) ||
           text_equal(entry_class, "org.apache.flink.client.python.PythonGatewayServer");
}

static bool pods_have_the_same_files(const struct node *spec)
{
    const struct node *left = node_find(spec, "jobManager.podTemplate.spec");
    const struct node *right = node_find(spec, "taskManager.podTemplate.spec");
    return node_equal(map_get(left, "initContainers"), map_get(right, "initContainers")) &&
           node_equal(map_get(left, "volumes"), map_get(right, "volumes")) &&
           node_equal(mounts_of_main(left), mounts_of_main(right));
}

struct jar_plan jar_plan_of(struct arena *arena, const struct node *spec, int version)
{
    const char *uri = node_string_at(spec, "job.jarURI");
    const char *entry_class = node_string_at(spec, "job.entryClass");
    /* Flink finds the driver's jar by itself; a PyFlink job's jarURI is only a placeholder. */
    const struct node *args = node_find(spec, "job.args");
    if (is_python(entry_class, args)) {
        return (struct jar_plan){.local_path = python_file_among(args), .is_python = true};
    }
    if (uri == NULL) {
        return (struct jar_plan){0};
    }
    struct jar_plan plan = {.delivery = JAR_FETCHED,
                            .escaped_path = local_path_of(uri),
                            .pods_have_the_same_files = pods_have_the_same_files(spec)};
    if (plan.escaped_path != NULL) {
        const char *path = unescaped(arena, plan.escaped_path);
        plan.has_bad_escape = path == NULL;
        plan.local_path = text_or(path, plan.escaped_path);
    }
    /*
     * The class path saves sending the jar, but Flink then takes the main class from whichever jar
     * it finds there, and a TaskManager without the file fails. --jars exists from 1.19.
     */
    bool is_enough = entry_class != NULL && plan.pods_have_the_same_files;
    bool is_submitted = map_get(spec, "cluster") != NULL; /* which always sends the jar along */
    if (plan.local_path != NULL && !is_submitted && (is_enough || version < FLINK_VERSION(1, 19))) {
        plan.delivery = JAR_ON_CLASS_PATH;
    }
    return plan;
}
