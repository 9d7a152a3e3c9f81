/* Addresses, fetches and tree walks, on repositories in a scratch folder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <ftw.h>

#include "agent/git/cache.h"
#include "agent/git/mirror.h"
#include "agent/git/tree.h"
#include "agent/source/commit.h"
#include "render/base/buffer.h"
#include "render/base/text.h"

#define MAIN "refs/heads/main"

struct place {
    struct arena arena;
    const char *folder;
    git_repository *origin;
    struct fetch_request request;
};

struct item {
    const char *name;
    git_filemode_t mode;
    git_oid id;
};

#define TREE(place, ...)                                                                           \
    make_tree((place), (struct item[]){__VA_ARGS__},                                               \
              sizeof((struct item[]){__VA_ARGS__}) / sizeof(struct item))

static int set_up(void **state)
{
    git_library_start();
    struct place *place = *state = memory_alloc(sizeof(*place));
    struct arena *arena = &place->arena;
    place->folder =
        mkdtemp(arena_printf(arena, "%s/git-XXXXXX", text_or(getenv("TMPDIR"), "/tmp")));
    place->request.url = arena_printf(arena, "%s/origin", place->folder);
    place->request.cache = arena_printf(arena, "%s/new/cache", place->folder);
    assert_int_equal(git_repository_init(&place->origin, place->request.url, true), 0);
    return git_repository_set_head(place->origin, MAIN);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    struct place *place = *state;
    git_repository_free(place->origin);
    int result = nftw(place->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_release(&place->arena);
    free(place);
    return result;
}

static struct item blob(struct place *place, const char *name, git_filemode_t mode,
                        const char *text)
{
    struct item item = {name, mode, {{0}}};
    assert_int_equal(git_blob_create_from_buffer(&item.id, place->origin, text, strlen(text)), 0);
    return item;
}

static struct item file(struct place *place, const char *name, const char *text)
{
    return blob(place, name, GIT_FILEMODE_BLOB, text);
}

static struct item link_to(struct place *place, const char *name, const char *target)
{
    return blob(place, name, GIT_FILEMODE_LINK, target);
}

static struct item folder(const char *name, git_oid tree)
{
    return (struct item){name, GIT_FILEMODE_TREE, tree};
}

static git_oid make_tree(struct place *place, const struct item *items, size_t count)
{
    git_treebuilder *builder = NULL;
    git_oid id;
    assert_int_equal(git_treebuilder_new(&builder, place->origin, NULL), 0);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(
            git_treebuilder_insert(NULL, builder, items[i].name, &items[i].id, items[i].mode), 0);
    }
    assert_int_equal(git_treebuilder_write(&id, builder), 0);
    git_treebuilder_free(builder);
    return id;
}

static void move_ref(struct place *place, const char *ref, const char *commit)
{
    SCOPED_GIT(reference, reference);
    git_oid id;
    git_oid_fromstr(&id, commit);
    assert_int_equal(git_reference_create(&reference, place->origin, ref, &id, true, NULL), 0);
}

static const char *commit_to(struct place *place, const char *ref, const char *parent, git_oid root)
{
    SCOPED_GIT(tree, tree);
    SCOPED_GIT(object, parent_commit);
    git_signature author = {arena_text(&place->arena, "test"),
                            arena_text(&place->arena, "test@test.invalid"),
                            {1, 0, '+'}};
    git_oid id;
    git_tree_lookup(&tree, place->origin, &root);
    if (parent != NULL) {
        git_revparse_single(&parent_commit, place->origin, parent);
    }
    const git_commit *parents[] = {(git_commit *)parent_commit};
    assert_int_equal(git_commit_create(&id, place->origin, NULL, &author, &author, NULL, "m", tree,
                                       parent != NULL ? 1 : 0, parents),
                     0);
    const char *commit = git_id_text(&place->arena, &id);
    move_ref(place, ref, commit);
    return commit;
}

static const char *push(struct place *place, const char *parent, const char *text)
{
    return commit_to(place, MAIN, parent, TREE(place, file(place, "a.yaml", text)));
}

/* The commit, or the error. */
static const char *fetch(struct place *place)
{
    SCOPED_ERROR(error);
    struct fetch_result result = {0};
    if (fetch_into_cache(&place->arena, &place->request, &result, &error)) {
        return result.commit;
    }
    return arena_text(&place->arena, error.message);
}

/* The files as "path=bytes", or "path!" for an unreadable one; or the error. */
static const char *listing(struct place *place, git_repository *repository, const char *revision)
{
    SCOPED_ERROR(error);
    SCOPED_BUFFER(text);
    SCOPED_GIT(tree, tree);
    struct source_files files;
    tree = git_tree_at(repository, revision, &error);
    if (tree == NULL || !git_read_files(&place->arena, repository, tree, &files, &error)) {
        return arena_text(&place->arena, error.message);
    }
    for (size_t i = 0; i < files.count; i++) {
        const struct source_file *item = &files.items[i];
        buffer_printf(&text, "%s%s%s%s", i ? " " : "", item->path,
                      item->unreadable != NULL ? "!" : "=",
                      item->unreadable != NULL ? "" : item->bytes);
    }
    return buffer_copy_to(&text, &place->arena);
}

static const char *tree_listing(struct place *place, git_oid tree)
{
    return listing(place, place->origin, git_id_text(&place->arena, &tree));
}

static const char *cached_listing(struct place *place, const char *revision)
{
    SCOPED_GIT(repository, cache);
    assert_int_equal(git_repository_open_bare(&cache, place->request.cache), 0);
    return listing(place, cache, revision);
}

static void credentials_in_a_url_are_kept_apart_from_all_that_is_shown(void **state)
{
    struct place *place = *state;
    SCOPED_ERROR(error);
    struct mirror mirror = {.path = "prod"};
    assert_true(git_address_parse(&place->arena, "https://bot:s3%2Fcret@Git.test:8443/o/r.git",
                                  &mirror.address, &error));
    assert_string_equal(mirror.address.url, "https://Git.test:8443/o/r.git");
    assert_string_equal(mirror.address.password, "s3/cret");
    assert_string_equal(mirror_scope(&place->arena, &mirror, "main"), "git.test/o/r@main:/prod");

    const char *malformed[] = {"https://bot:s3/cret@git.test/r", "bot:s3cret@git.test/r",
                               "ftp://bot:s3cret@git.test/r", "https://git.test/r?token=s3cret",
                               "https://bot:12/s3cret@git.test/r"};
    for (size_t i = 0; i < ARRAY_LENGTH(malformed); i++) {
        assert_false(git_address_parse(&place->arena, malformed[i], &mirror.address, &error));
        assert_false(text_contains(error.message, "s3"));
    }
}

static void all_spellings_of_a_repository_have_one_identity(void **state)
{
    struct place *place = *state;
    const char *pairs[][2] = {
        {"https://git.test/o/r.git/", "git@git.test:o/r"},
        {"ssh://git@git.test:2222/o/r.git", "http://token@GIT.test/o/r"},
        {arena_printf(&place->arena, "file://%s", place->request.url),
         arena_printf(&place->arena, "%s/refs/..", place->request.url)},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(pairs); i++) {
        SCOPED_ERROR(error);
        struct git_address left;
        struct git_address right;
        assert_true(git_address_parse(&place->arena, pairs[i][0], &left, &error));
        assert_true(git_address_parse(&place->arena, pairs[i][1], &right, &error));
        assert_string_equal(left.identity, right.identity);
    }
    assert_string_equal(path_join(&place->arena, "", "./prod//eu/../us/"), "prod/us");
    assert_null(path_join(&place->arena, "", "prod/../.."));
}

static void a_force_push_is_followed_also_to_an_older_commit(void **state)
{
    struct place *place = *state;
    const char *first = push(place, NULL, "1");
    const char *second = push(place, first, "2");
    assert_string_equal(fetch(place), second);
    move_ref(place, MAIN, first);
    assert_string_equal(fetch(place), first);
    const char *unrelated = push(place, NULL, "3");
    assert_string_equal(fetch(place), unrelated);
    assert_string_equal(cached_listing(place, unrelated), "a.yaml=3");
}

static void a_branch_that_has_gone_is_an_error_and_not_its_last_commit(void **state)
{
    struct place *place = *state;
    assert_string_equal(fetch(place), "it has no branch yet; push a commit");
    const char *commit = push(place, NULL, "1");
    move_ref(place, "refs/heads/release", commit);
    place->request.branch = "release";
    assert_string_equal(fetch(place), commit);
    git_reference_remove(place->origin, "refs/heads/release");
    assert_string_equal(fetch(place), "it has no branch \"release\", only main");
    place->request.branch = "mian";
    assert_string_equal(fetch(place), "it has no branch \"mian\"; did you mean \"main\"?");
}

static void the_default_branch_is_the_remotes_and_is_never_guessed(void **state)
{
    struct place *place = *state;
    const char *commit =
        commit_to(place, "refs/heads/trunk", NULL, TREE(place, file(place, "a", "")));
    assert_string_equal(fetch(place),
                        "it names no default branch; choose among trunk with --branch");
    push(place, NULL, "1");
    git_repository_set_head(place->origin, "refs/heads/trunk");
    assert_string_equal(fetch(place), commit);
}

static void the_cache_starts_afresh_before_its_packs_pile_up(void **state)
{
    struct place *place = *state;
    const char *commit = NULL;
    for (size_t i = 0; i < FETCH_MAX_PACKS + 5; i++) {
        commit = push(place, commit, arena_printf(&place->arena, "%zu", i));
        assert_string_equal(fetch(place), commit);
        assert_int_equal(cache_pack_count(place->request.cache), i % FETCH_MAX_PACKS + 1);
    }
}

static void a_lock_that_a_killed_fetch_left_behind_does_not_stop_the_next(void **state)
{
    struct place *place = *state;
    const char *first = push(place, NULL, "1");
    assert_string_equal(fetch(place), first);
    FILE *lock = fopen(
        arena_printf(&place->arena, "%s/refs/fetched/branch.lock", place->request.cache), "w");
    assert_non_null(lock);
    fclose(lock);
    const char *second = push(place, first, "2");
    assert_string_equal(fetch(place), second);
    assert_string_equal(cached_listing(place, second), "a.yaml=2");
}

static void links_and_submodules_are_unreadable_not_absent(void **state)
{
    struct place *place = *state;
    git_oid prod = TREE(place, file(place, "a.yaml", "1"), file(place, "notes.md", "x"),
                        link_to(place, "b.yaml", "a.yaml"), link_to(place, "loop", "loop"));
    git_oid root = TREE(place, folder("prod", prod), link_to(place, "README.md", "prod/notes.md"),
                        link_to(place, "staging", "prod"), link_to(place, "out", "../elsewhere"),
                        {"vendor", GIT_FILEMODE_COMMIT, prod});
    assert_string_equal(tree_listing(place, root),
                        "README.md! out! prod/a.yaml=1 prod/b.yaml! prod/loop! staging! vendor!");
}

static void a_file_too_large_and_a_folder_too_deep_are_unreadable(void **state)
{
    struct place *place = *state;
    char *large = arena_alloc(&place->arena, CATALOG_LARGEST_FILE + 2);
    memset(large, '#', CATALOG_LARGEST_FILE + 1);
    git_oid tree = TREE(place, file(place, "a.yaml", large));
    assert_string_equal(tree_listing(place, tree), "a.yaml!");
    for (int depth = 0; depth < 2 * GIT_DEEPEST_FOLDER; depth++) {
        tree = TREE(place, folder("d", tree));
    }
    assert_true(text_ends_with(tree_listing(place, tree), "/d/d!"));
}

static git_oid billion_files(struct place *place)
{
    git_oid tree = TREE(place, file(place, "x", ""));
    for (int depth = 0; depth < 30; depth++) {
        tree = TREE(place, folder("a", tree), folder("b", tree));
    }
    return tree;
}

static void a_tree_that_unfolds_into_a_billion_files_is_refused(void **state)
{
    struct place *place = *state;
    assert_true(text_contains(tree_listing(place, billion_files(place)), "more than 200000 files"));
}

static void a_path_that_the_commit_lacks_is_an_error_and_not_an_empty_catalog(void **state)
{
    struct place *place = *state;
    SCOPED_ERROR(error);
    const char *commit = push(place, NULL, "");
    struct mirror mirror = {.cache = place->request.url, .path = "prod", .default_namespace = "x"};
    struct catalog catalog;
    assert_int_equal(mirror_read(&mirror, &place->arena, commit, &catalog, &error), MIRROR_REFUSED);
    assert_true(text_starts_with(error.message, "there is no file or folder \"prod\""));
    assert_false(mirror.damaged);
}

static struct merge fetch_merge(struct place *place)
{
    SCOPED_ERROR(error);
    struct fetch_result result = {0};
    place->request.merge_ref = "refs/pull/1/head";
    if (!fetch_into_cache(&place->arena, &place->request, &result, &error)) {
        fail_msg("%s", error.message);
    }
    return result.merge;
}

static void a_pull_request_is_read_as_merged_into_where_its_base_is_now(void **state)
{
    struct place *place = *state;
    const char *base = push(place, NULL, "1");
    assert_null(fetch_merge(place).commit);

    const char *pull =
        commit_to(place, "refs/pull/1/head", base,
                  TREE(place, file(place, "a.yaml", "1"), file(place, "b.yaml", "b")));
    push(place, base, "2");
    struct merge merge = fetch_merge(place);
    assert_string_equal(merge.commit, pull);
    assert_string_equal(cached_listing(place, merge.tree), "a.yaml=2 b.yaml=b");

    commit_to(place, "refs/pull/1/head", base, TREE(place, file(place, "a.yaml", "3")));
    merge = fetch_merge(place);
    assert_null(merge.tree);
    assert_string_equal(merge.obstacle, "it conflicts with its base in a.yaml; resolve that first");
}

static void a_pull_request_past_a_limit_is_not_merged(void **state)
{
    struct place *place = *state;
    SCOPED_ERROR(error);
    const char *base = push(place, NULL, "1");
    struct merge merge = {.commit =
                              commit_to(place, "refs/pull/1/head", base, billion_files(place))};
    assert_true(git_try_merge(&place->arena, place->origin, base, &merge, &error));
    assert_true(text_contains(merge.obstacle, "more than 200000 files"));

    char *half = arena_alloc(&place->arena, MERGE_MAX_ADDED_BYTES);
    memset(half, '#', MERGE_MAX_ADDED_BYTES / 2 + 1);
    git_oid tree = TREE(place, file(place, "a.yaml", half), file(place, "b.yaml", half));
    merge = (struct merge){.commit = commit_to(place, "refs/pull/1/head", base, tree)};
    assert_true(git_try_merge(&place->arena, place->origin, base, &merge, &error));
    assert_string_equal(merge.obstacle, "it adds more than 4 MiB of YAML; split it up");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(credentials_in_a_url_are_kept_apart_from_all_that_is_shown),
        TEST(all_spellings_of_a_repository_have_one_identity),
        TEST(a_force_push_is_followed_also_to_an_older_commit),
        TEST(a_branch_that_has_gone_is_an_error_and_not_its_last_commit),
        TEST(the_default_branch_is_the_remotes_and_is_never_guessed),
        TEST(the_cache_starts_afresh_before_its_packs_pile_up),
        TEST(a_lock_that_a_killed_fetch_left_behind_does_not_stop_the_next),
        TEST(links_and_submodules_are_unreadable_not_absent),
        TEST(a_file_too_large_and_a_folder_too_deep_are_unreadable),
        TEST(a_tree_that_unfolds_into_a_billion_files_is_refused),
        TEST(a_path_that_the_commit_lacks_is_an_error_and_not_an_empty_catalog),
        TEST(a_pull_request_is_read_as_merged_into_where_its_base_is_now),
        TEST(a_pull_request_past_a_limit_is_not_merged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
