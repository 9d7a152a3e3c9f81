#include "agent/cli/commands/findings.h"
#include "agent/cli/flags/source.h"
#include "agent/view/output.h"
#include "agent/view/survey.h"
#include "render/base/text.h"

static const struct flag strict_flag = {
    .name = "strict",
    .kind = FLAG_SWITCH,
    .help = "fail on warnings too",
};

static const struct flag format_flag = {
    .name = "output",
    .letter = 'o',
    .kind = FLAG_CHOICE,
    .value_name = "FORMAT",
    .fallback = "text",
    .choices = CHOICES("text", "json", "github"),
    .help = "how to report; github makes annotations in a workflow",
};

static void print_json(struct arena *arena, const struct spec_files *files,
                       const struct catalog *catalog, bool is_valid)
{
    struct node *report = node_map(arena);
    struct node *clusters = node_list(arena);
    struct node *managed = node_list(arena);
    struct node *unmanaged = node_list(arena);
    for (size_t i = 0; i < catalog->cluster_count; i++) {
        struct node *item = node_map(arena);
        map_set_string(arena, item, "namespace", catalog->clusters[i].namespace);
        map_set_string(arena, item, "name", catalog->clusters[i].name);
        const struct cluster_spec *spec = catalog->clusters[i].spec;
        map_set_string(arena, item, "cluster", spec != NULL ? spec->session : NULL);
        map_set_bool(arena, item, "valid", spec != NULL);
        findings_add_position(arena, files, item, catalog->clusters[i].at);
        list_add(arena, clusters, item);
    }
    for (size_t i = 0; i < catalog->object_count; i++) {
        struct node *item = node_map(arena);
        map_set_string(arena, item, "kind", catalog->objects[i].kind);
        map_set_string(arena, item, "name", catalog->objects[i].name);
        map_set_string(arena, item, "namespace", text_or(catalog->objects[i].namespace, NULL));
        findings_add_position(arena, files, item, catalog->objects[i].at);
        list_add(arena, catalog->objects[i].is_managed ? managed : unmanaged, item);
    }
    map_set_bool(arena, report, "valid", is_valid);
    map_set(arena, report, "clusters", clusters);
    map_set(arena, report, "diagnostics", findings_json(arena, files, &catalog->diagnostics));
    map_set(arena, report, "managed", managed);
    map_set(arena, report, "unmanaged", unmanaged);
    output_json(report);
}

static void print_summary(struct arena *arena, const struct spec_files *files,
                          const struct catalog *catalog, bool is_valid)
{
    const struct diagnostics *findings = &catalog->diagnostics;
    for (size_t i = 0; i < catalog->object_count; i++) {
        struct catalog_object object = catalog->objects[i];
        object.at.file = spec_files_shown_path(arena, files, object.at.file);
        const char *line =
            arena_printf(arena, "%s: %s: %s %s%s", position_text(arena, object.at),
                         object.is_managed ? "managed" : "unmanaged", object.kind, object.name,
                         object.is_implied ? ", unless the namespace has the account" : "");
        output_printf(stdout, STYLE_FAINT, "%s\n", output_one_line(arena, line));
    }
    size_t jobs = survey_count_jobs(catalog);
    const struct {
        size_t count;
        const char *noun;
    } counts[] = {
        {catalog->cluster_count - jobs, "cluster"},
        {jobs, "session job"},
        {findings->error_count, "error"},
        {findings->count - findings->error_count, "warning"},
    };
    struct texts parts = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
        if (i == 0 || counts[i].count > 0) {
            texts_add(arena, &parts, text_of_count(arena, counts[i].count, counts[i].noun));
        }
    }
    output_printf(stdout, is_valid ? STYLE_GOOD : STYLE_BAD, "%s: %s\n",
                  is_valid ? "Valid" : "Not valid", texts_join(arena, parts, ", "));
}

static enum exit_status run_validate(const struct invocation *invocation)
{
    SCOPED_ERROR(error);
    struct arena *arena = invocation->arena;
    struct spec_files files;
    struct catalog catalog;
    if (!spec_files_read(arena, invocation->operands, invocation->operand_count, &files, &error) ||
        !spec_files_catalog(arena, &files, build_request_from_flags(invocation), &catalog,
                            &error)) {
        return output_trouble(&error);
    }
    const struct diagnostics *findings = &catalog.diagnostics;
    bool is_valid =
        (flag_is_on(invocation, &strict_flag) ? findings->count : findings->error_count) == 0;
    const char *format = flag_text(invocation, &format_flag);
    if (text_equal(format, "json")) {
        print_json(arena, &files, &catalog, is_valid);
        return is_valid ? EXIT_GOOD : EXIT_NO;
    }
    if (text_equal(format, "github")) {
        findings_print_for_github(findings);
    } else {
        findings_print(stderr, &files, findings);
    }
    print_summary(arena, &files, &catalog, is_valid);
    return is_valid ? EXIT_GOOD : EXIT_NO;
}

const struct command validate_command = {
    .name = "validate",
    .operands = "PATH...",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .summary = "check spec files or folders, offline",
    .description = "Reports every error and warning in the specs under PATH, and lists the objects "
                   "beside them as managed or unmanaged. Defaults and templates are found from the "
                   "repository's root. Kustomizations and charts are built first. The PATH - is "
                   "standard input.",
    .examples = "flinksync validate .\nflinksync validate --strict -o github production",
    .flags = FLAGS(&strict_flag, &format_flag, BUILD_FLAGS),
    .run_as_task = run_validate,
};
