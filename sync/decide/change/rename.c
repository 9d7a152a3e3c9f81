/* A false yes costs one `restore --empty`, and a false no costs the state. */
#include "sync/decide/change/change.h"

#include <ctype.h>
#include <string.h>

#include "sync/model/snapshots.h"

/* "orders" of orders-v2, orders-new or orders-1.4.2-SNAPSHOT.jar. */
static const char *stem(struct arena *arena, const char *name)
{
    static const char *const filler[] = {"jar", "snapshot", "all",  "shaded", "new",
                                         "old", "next",     "blue", "green"};
    struct texts kept = {0};
    char *text = arena_text(arena, name);
    for (char *each = text; *each != '\0'; each++) {
        *each = (char)tolower((unsigned char)*each);
    }
    char *rest = NULL;
    for (char *word = strtok_r(text, "-_.", &rest); word != NULL;
         word = strtok_r(NULL, "-_.", &rest)) {
        const char *number = word + (word[0] == 'v' ? 1 : 0);
        bool is_version = *number != '\0' && number[strspn(number, "0123456789")] == '\0';
        if (kept.count == 0 ||
            (!is_version && text_index(word, filler, ARRAY_LENGTH(filler)) < 0)) {
            texts_add(arena, &kept, word);
        }
    }
    return texts_join(arena, kept, "");
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

static bool have_same_stem(struct arena *arena, const char *one, const char *other)
{
    return text_equal(stem(arena, last_part(one)), stem(arena, last_part(other)));
}

/* Whatever its registry and its tag. */
static const char *image_name(struct arena *arena, const struct cluster_spec *spec)
{
    const char *name = last_part(spec->image);
    return arena_text_sized(arena, name, strcspn(name, ":@"));
}

static bool have_same_image(struct arena *arena, const struct cluster_spec *old,
                            const struct cluster_spec *new)
{
    return have_same_stem(arena, image_name(arena, old), image_name(arena, new));
}

/* The arguments that name what a runner is to run, or that are statements themselves. */
static const char *scripts_of(struct arena *arena, const struct job_spec *job)
{
    struct texts scripts = {0};
    for (size_t i = 0; i < job->arg_count; i++) {
        const char *word = job->args[i];
        const char *option = i > 0 ? job->args[i - 1] : "";
        if (text_ends_with(word, ".sql") || text_ends_with(word, ".py") ||
            strcasestr(word, "insert into") != NULL || text_equal(option, "-pym") ||
            text_equal(option, "--pyModule")) {
            texts_add(arena, &scripts, word);
        }
    }
    return texts_join(arena, scripts, "\n");
}

static const char *arguments_of(struct arena *arena, const struct job_spec *job)
{
    return texts_join(arena, (struct texts){(const char **)job->args, job->arg_count}, "\n");
}

static bool is_runner(struct arena *arena, const struct job_spec *job)
{
    static const char *const databases[] = {"mysql", "postgresql", "mssql", "nosql", "sqlserver"};
    const char *names =
        arena_printf(arena, "%s %s", last_part(job->jar_uri), text_or(job->entry_class, ""));
    bool is_named_so = strcasestr(names, "sql") != NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(databases); i++) {
        is_named_so = is_named_so && strcasestr(names, databases[i]) == NULL;
    }
    return is_named_so || !text_is_empty(scripts_of(arena, job));
}

/* One path can lead to different scripts, through the image or through a ConfigMap. */
static bool run_same_script(struct arena *arena, const struct cluster_spec *old,
                            const struct cluster_spec *new)
{
    struct texts olds = spec_config_maps(arena, old);
    struct texts news = spec_config_maps(arena, new);
    bool has_same_sources = have_same_image(arena, old, new);
    for (size_t i = 0; i < olds.count && olds.count == news.count; i++) {
        has_same_sources = has_same_sources && have_same_stem(arena, olds.items[i], news.items[i]);
    }
    return has_same_sources &&
           text_equal(text_or(scripts_of(arena, &old->job), arguments_of(arena, &old->job)),
                      text_or(scripts_of(arena, &new->job), arguments_of(arena, &new->job)));
}

static const char *class_name(const char *entry_class)
{
    const char *dot = strrchr(entry_class, '.');
    return dot != NULL ? dot + 1 : entry_class;
}

static bool run_same_program(struct arena *arena, const struct cluster_spec *old,
                             const struct cluster_spec *new)
{
    if (old->job.sql != NULL || new->job.sql != NULL) {
        return text_equal(old->job.sql, new->job.sql) ||
               text_equal(old->job.sql_origin, new->job.sql_origin);
    }
    const char *old_class = old->job.entry_class;
    const char *new_class = new->job.entry_class;
    /* Many images have a job.jar. */
    bool has_same_jar =
        have_same_stem(arena, old->job.jar_uri, new->job.jar_uri) &&
        (have_same_image(arena, old, new) ||
         text_equal(arguments_of(arena, &old->job), arguments_of(arena, &new->job)));
    if (old_class == NULL || new_class == NULL) {
        return has_same_jar;
    }
    /* One jar may hold many jobs, but a class that moves to another package stays the same. */
    return text_equal(old_class, new_class) ||
           (has_same_jar && text_equal(class_name(old_class), class_name(new_class)));
}

/* Someone has said where it starts, and that is not a point which the old job has left behind. */
static bool names_its_state(struct arena *arena, struct peer deleted, struct peer added)
{
    const char *path = added.spec->job.initial_savepoint_path;
    /* A path that has merely stayed in the file is where the old cluster began, long ago. */
    if (text_is_empty(path) || text_equal(deleted.spec->job.initial_savepoint_path, path) ||
        !record_knows_no_job(added.record)) {
        return false;
    }
    struct cluster_id id = {deleted.spec->namespace, deleted.spec->name};
    if (!text_contains(path, arena_printf(arena, "/%s/", cluster_label(arena, id))) &&
        !text_contains(path, cluster_mark(arena, id))) {
        return true;
    }

    const struct job_state *state = &deleted.record->state;
    return !release_is_live(&deleted.record->current) &&
           (state->kind != STATE_SAVED || text_equal(state->point.path, ASSUMED_SAVEPOINT) ||
            snapshot_paths_match(arena, state->point.path, path));
}

bool peer_is_rename(struct peer deleted, struct peer added)
{
    SCOPED_ARENA(scratch);
    const struct cluster_spec *old = deleted.spec;
    const struct cluster_spec *new = added.spec;
    if (!spec_is_stateful(old) || !spec_is_stateful(new) || !record_is_new(added.record) ||
        names_its_state(&scratch, deleted, added)) {
        return false;
    }
    return have_same_stem(&scratch, old->name, new->name) ||
           (run_same_program(&scratch, old, new) &&
            (!is_runner(&scratch, &old->job) || run_same_script(&scratch, old, new)));
}
