#include "agent/git/fetch.h"

#include <string.h>
#include <unistd.h>

#include "agent/git/cache.h"
#include "render/base/buffer.h"
#include "render/base/suggest.h"
#include "render/base/text.h"

#define BRANCH_PREFIX "refs/heads/"
#define MOST_BRANCHES_NAMED 5

/* GitHub wants this name for an App's token; for every other token the name does not matter. */
#define TOKEN_USER "x-access-token"
#define TOKEN_REFUSED                                                                              \
    "the server refused the token; check that it has not expired and "                             \
    "that it may read this repository"

/* A remote's ref, and the name under which the cache remembers that it has its commit. */
struct wanted_ref {
    const char *remote_name;
    const char *local_name;
    git_oid id;
};

struct fetch {
    struct arena *arena;
    const struct fetch_request *request;
    bool offered;          /* credentials have been sent */
    const char *complaint; /* why they were not sent, or not again */
    bool cache_suspect;    /* the failure may lie in the cache */
    const git_remote_head **heads;
    size_t head_count;
    struct wanted_ref *wanted;
    size_t wanted_count;
};

static int complain(struct fetch *fetch, const char *complaint)
{
    fetch->complaint = complaint;
    return GIT_EUSER;
}

static int offer_password(struct fetch *fetch, git_credential **out, bool is_repeat)
{
    const struct fetch_request *request = fetch->request;
    if (!request->password && !request->user)
        return complain(fetch, "the server asks for a token, or the repository does not exist; "
                               "give one with --git-token-file or --forge-token-file");
    if (is_repeat)
        return complain(fetch, TOKEN_REFUSED);
    return git_credential_userpass_plaintext_new(out, text_or(request->user, TOKEN_USER),
                                                 text_or(request->password, ""));
}

static int offer_key(struct fetch *fetch, git_credential **out, const char *user, bool is_repeat)
{
    if (!fetch->request->ssh_key_file)
        return complain(fetch, "SSH needs a key; give one with --git-ssh-key-file");
    if (is_repeat)
        return complain(fetch, "the server refused the SSH key; check that it may read this "
                               "repository, and use ed25519, since libssh2 signs with RSA keys in "
                               "a way that current servers refuse");
    return git_credential_ssh_key_new(out, user, NULL, fetch->request->ssh_key_file, NULL);
}

/* After a refusal libgit2 asks again and again, so credentials are offered once. */
static int offer_credentials(git_credential **out, const char *url, const char *user,
                             unsigned allowed, void *context)
{
    (void)url;
    struct fetch *fetch = context;
    if (allowed == GIT_CREDENTIAL_USERNAME)
        return git_credential_username_new(out, "git");
    bool is_repeat = fetch->offered;
    fetch->offered = true;
    if (allowed & GIT_CREDENTIAL_SSH_KEY)
        return offer_key(fetch, out, text_or(user, "git"), is_repeat);
    return offer_password(fetch, out, is_repeat);
}

static bool explain_failure(const struct fetch *fetch, struct error *error)
{
    const git_error *last = git_error_last();
    const char *cause = git_last_cause();
    if (fetch->complaint)
        return error_set(error, "%s", fetch->complaint);
    /* Gitea's 401 for a wrong token has no challenge, so libgit2 does not ask us again. */
    if (fetch->offered && text_contains(cause, "authentication that we do not support"))
        return error_set(error, TOKEN_REFUSED);
    if (text_contains(cause, "status code: 404"))
        return error_set(error, "the server has no such repository (HTTP 404), or %s",
                         fetch->offered ? "the token may not read it" : "it needs a token");
    if (text_contains(cause, "status code: 403"))
        return error_set(error, "access is forbidden (HTTP 403); check what the token may read");
    if (text_contains(cause, "content-type") || text_contains(cause, "Content-Type"))
        return error_set(error, "the answer did not come from a Git server (%s)", cause);
    if (text_contains(cause, "hostkey"))
        return error_set(error, "the server's SSH host key is unknown or has changed; the known "
                                "keys are read from ~/.ssh/known_hosts alone");
    if (last && last->klass == GIT_ERROR_SSL)
        return error_set(error,
                         "%s; give a private authority with --git-ca-file, and mind that libgit2 "
                         "speaks no TLS 1.3 and accepts no certificate for an IP address",
                         cause);
    if (fetch->request->url[0] == '/' && access(fetch->request->url, F_OK) != 0)
        return error_set(error, "there is no such folder");
    if (text_contains(cause, "could not find repository"))
        return error_set(error, "it is not the top folder of a Git repository");
    return error_set(error, "%s", cause);
}

static bool want(struct fetch *fetch, const char *remote_name, const char *local_name)
{
    for (size_t i = 0; i < fetch->head_count; i++) {
        if (!text_equal(fetch->heads[i]->name, remote_name))
            continue;
        *ARENA_PUSH(fetch->arena, fetch->wanted, fetch->wanted_count) =
            (struct wanted_ref){remote_name, local_name, fetch->heads[i]->oid};
        return true;
    }
    return false;
}

static bool explain_missing_branch(const struct fetch *fetch, const char *branch,
                                   struct error *error)
{
    SCOPED_BUFFER(names);
    struct suggestion suggestion = {.typed = text_or(branch, "")};
    size_t count = 0;
    for (size_t i = 0; i < fetch->head_count; i++) {
        if (!text_starts_with(fetch->heads[i]->name, BRANCH_PREFIX))
            continue;
        const char *name = fetch->heads[i]->name + strlen(BRANCH_PREFIX);
        suggestion_offer(&suggestion, name);
        if (++count <= MOST_BRANCHES_NAMED)
            buffer_printf(&names, "%s%s", names.length ? ", " : "", name);
    }
    if (count > MOST_BRANCHES_NAMED)
        buffer_add(&names, " and more");
    if (count == 0)
        return error_set(error, "it has no branch yet; push a commit");
    if (!branch)
        return error_set(error, "it names no default branch; choose among %s with --branch",
                         buffer_text(&names));
    if (suggestion.best)
        return error_set(error, "it has no branch \"%s\"; did you mean \"%s\"?", branch,
                         suggestion.best);
    return error_set(error, "it has no branch \"%s\", only %s", branch, buffer_text(&names));
}

/*
 * Only what the remote declares. `git_remote_default_branch` would guess from equal commits, and
 * its guess could change with the next push.
 */
static const char *default_branch(const struct fetch *fetch)
{
    for (size_t i = 0; i < fetch->head_count; i++) {
        const git_remote_head *head = fetch->heads[i];
        if (text_equal(head->name, "HEAD") && text_starts_with(head->symref_target, BRANCH_PREFIX))
            return arena_text(fetch->arena, head->symref_target + strlen(BRANCH_PREFIX));
    }
    return NULL;
}

/*
 * A fetch succeeds and leaves a stale ref both for a missing branch and after a force push, so the
 * commits are taken from what the remote advertises.
 */
static bool choose_refs(struct fetch *fetch, struct fetch_result *out, struct error *error)
{
    const struct fetch_request *request = fetch->request;
    struct arena *arena = fetch->arena;
    out->branch = text_or(request->branch, default_branch(fetch));
    if (!out->branch ||
        !want(fetch, arena_printf(arena, BRANCH_PREFIX "%s", out->branch), "refs/fetched/branch"))
        return explain_missing_branch(fetch, out->branch, error);
    out->commit = git_id_text(arena, &fetch->wanted[0].id);

    out->merge = (struct merge){0};
    if (request->merge_ref && want(fetch, request->merge_ref, "refs/fetched/merged"))
        out->merge.commit = git_id_text(arena, &fetch->wanted[fetch->wanted_count - 1].id);
    out->ref_commits = ARENA_ARRAY(arena, const char *, request->ref_count + 1);
    for (size_t i = 0; i < request->ref_count; i++) {
        if (want(fetch, request->refs[i], arena_printf(arena, "refs/fetched/other-%zu", i)))
            out->ref_commits[i] = git_id_text(arena, &fetch->wanted[fetch->wanted_count - 1].id);
    }
    return true;
}

static bool download(struct fetch *fetch, git_remote *remote, const git_fetch_options *options,
                     struct error *error)
{
    git_strarray refspecs = {ARENA_ARRAY(fetch->arena, char *, fetch->wanted_count),
                             fetch->wanted_count};
    for (size_t i = 0; i < fetch->wanted_count; i++)
        refspecs.strings[i] = arena_printf(fetch->arena, "+%s:%s", fetch->wanted[i].remote_name,
                                           fetch->wanted[i].local_name);
    if (git_remote_download(remote, &refspecs, options) == 0)
        return true;
    const git_error *last = git_error_last();
    int source = last ? last->klass : GIT_ERROR_NONE;
    fetch->cache_suspect = !fetch->complaint && source != GIT_ERROR_NET &&
                           source != GIT_ERROR_HTTP && source != GIT_ERROR_SSL &&
                           source != GIT_ERROR_SSH;
    return explain_failure(fetch, error);
}

/* The refs tell the server next time what need not be sent. Setting one checks its commit. */
static bool remember_refs(struct fetch *fetch, git_repository *cache, struct error *error)
{
    for (size_t i = 0; i < fetch->wanted_count; i++) {
        const struct wanted_ref *wanted = &fetch->wanted[i];
        git_oid known;
        SCOPED_GIT(reference, reference);
        if (git_reference_name_to_id(&known, cache, wanted->local_name) == 0 &&
            git_oid_equal(&known, &wanted->id))
            continue;
        if (git_reference_create(&reference, cache, wanted->local_name, &wanted->id, true, NULL) <
            0) {
            fetch->cache_suspect = true;
            return git_failure(error, "cannot write to the cache %s", fetch->request->cache);
        }
    }
    return true;
}

static bool try_fetch(struct fetch *fetch, bool afresh, struct fetch_result *out,
                      struct error *error)
{
    SCOPED_GIT(repository, cache);
    SCOPED_GIT(remote, remote);
    cache = cache_open(fetch->request->cache, afresh, error);
    if (!cache)
        return false;

    git_fetch_options options;
    git_fetch_options_init(&options, GIT_FETCH_OPTIONS_VERSION);
    options.callbacks.credentials = offer_credentials;
    options.callbacks.payload = fetch;
    options.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
    options.proxy_opts.type = GIT_PROXY_AUTO; /* the environment's proxy is off unless asked for */
    options.follow_redirects = GIT_REMOTE_REDIRECT_NONE; /* none to another host, with our token */
    git_remote_connect_options connection = {
        .version = GIT_REMOTE_CONNECT_OPTIONS_VERSION,
        .callbacks = options.callbacks,
        .proxy_opts = options.proxy_opts,
        .follow_redirects = options.follow_redirects,
    };

    if (git_remote_create_anonymous(&remote, cache, fetch->request->url) < 0 ||
        git_remote_connect_ext(remote, GIT_DIRECTION_FETCH, &connection) < 0 ||
        git_remote_ls(&fetch->heads, &fetch->head_count, remote) < 0)
        return explain_failure(fetch, error);
    /* A server may ask for the same credentials once for each request. */
    fetch->offered = false;
    return choose_refs(fetch, out, error) && download(fetch, remote, &options, error) &&
           remember_refs(fetch, cache, error) &&
           (!out->merge.commit ||
            git_try_merge(fetch->arena, cache, out->commit, &out->merge, error));
}

bool fetch_into_cache(struct arena *arena, const struct fetch_request *request,
                      struct fetch_result *out, struct error *error)
{
    git_library_start();
    if (request->ca_file &&
        git_libgit2_opts(GIT_OPT_SET_SSL_CERT_LOCATIONS, request->ca_file, NULL) < 0)
        return git_failure(error, "cannot read the authorities in %s", request->ca_file);
    int lock = cache_lock(request->cache, error);
    if (lock < 0)
        return false;

    bool afresh = request->afresh || cache_pack_count(request->cache) >= FETCH_MOST_PACKS;
    struct fetch fetch = {.arena = arena, .request = request};
    bool done = try_fetch(&fetch, afresh, out, error);
    if (!done && fetch.cache_suspect && !afresh) {
        error_clear(error);
        fetch = (struct fetch){.arena = arena, .request = request};
        done = try_fetch(&fetch, true, out, error);
    }
    close(lock);
    return done;
}
