/* What a change to a ConfigMap or Secret takes, which depends on what the release reads. */
#include "sync/decide/change/change.h"
#include "sync/model/objects.h"

static const struct object_read *read_by(const struct release *release,
                                         const struct object_read *read)
{
    return reads_find(release->reads, read->kind, read->name);
}

const struct cluster_spec *change_goal_of(struct arena *arena, const struct record *record,
                                          const struct cluster_spec *in_git)
{
    const struct cluster_spec *goal = spec_completed_by(arena, in_git, record->applied);
    struct object_reads reads = spec_reads(goal);
    struct object_read *edited = NULL;
    for (size_t i = 0; i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        /* The live one was as Git said, and has merely been left behind. */
        if (read->source == READ_CONTESTED &&
            (read_is_copied(read_by(&record->current, read)) ||
             read_is_copied(reads_find(spec_reads(record->applied), read->kind, read->name)))) {
            edited = edited != NULL ? edited : reads_edit(arena, reads);
            edited[i].source = READ_FROM_GIT;
        }
    }
    return edited == NULL
               ? goal
               : spec_with_reads(arena, goal, (struct object_reads){edited, reads.count});
}

void change_weigh_reads(const struct record *record, struct spec_changes fields)
{
    for (size_t i = 0; i < fields.count; i++) {
        const struct object_read *read = fields.items[i].read;
        const struct object_read *held = read != NULL ? read_by(&record->current, read) : NULL;
        if (held == NULL) {
            continue;
        }
        if (read->source == READ_RELOADED && held->source == READ_FROM_GIT) {
            /* A plan from Git alone has no keyed digests. */
            bool has_copy =
                held->digest != NULL || (!held->is_bound && held->private_digest != NULL);
            fields.items[i].impact = has_copy ? IMPACT_RESTART : IMPACT_UPDATE;
        } else if (read_is_copied(held) && text_equal(held->digest, read->digest)) {
            fields.items[i].impact = IMPACT_UPDATE;
        }
    }
}

const char *change_why_unread(struct arena *arena, const struct cluster_spec *from,
                              const struct cluster_spec *to)
{
    struct object_reads reads = spec_reads(to);
    for (size_t i = 0; i < reads.count; i++) {
        const struct object_read *read = &reads.items[i];
        const struct object_read *old = reads_find(spec_reads(from), read->kind, read->name);
        if (read->source == READ_CONTESTED && read_is_in_git(old) && read_differs(old, read)) {
            return arena_printf(
                arena,
                "%s %s has changed in Git, but the live one is another tool's and holds something "
                "else, so the job would not get the change. Have that tool apply it, or hand it "
                "over with the label " LABEL_OWNER "; if Git holds only placeholders, annotate it "
                "there with " ANNOTATION_RESTART ": \"false\"",
                read->kind, read->name);
        }
    }
    return NULL;
}
