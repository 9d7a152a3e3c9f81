#include "agent/forge/client.h"

#include <string.h>

#include <openssl/evp.h>
#include <openssl/pem.h>

#include "render/base/base64.h"
#include "render/base/json.h"
#include "sync/io/clock.h"
#include "sync/io/file.h"
#include "sync/io/task.h"

#define CLOCK_SKEW MINUTE
#define JWT_LIFE (8 * MINUTE) /* GitHub takes at most ten minutes, by its own clock */
#define TOKEN_LIFE HOUR
#define TOKEN_MARGIN (10 * MINUTE) /* a fetch that starts with a token must end with it */

struct app {
    struct forge *forge;
    struct semaphore renewing;
    struct buffer token;
    millis renew_at; /* on the steady clock */
};

static void release_app(void *subject)
{
    buffer_release(&((struct app *)subject)->token);
}

static const char *base64_url(struct arena *arena, const void *bytes, size_t length)
{
    char *text = arena_text(arena, base64_encode(arena, bytes, length));
    text[strcspn(text, "=")] = '\0';
    for (char *at = text; *at; at++) {
        if (*at == '+') {
            *at = '-';
        }
        if (*at == '/') {
            *at = '_';
        }
    }
    return text;
}

/* RS256. NULL unless `pem` holds an RSA key. */
static const char *sign(struct arena *arena, const char *pem, const char *text)
{
    char no_passphrase[] = ""; /* without one, OpenSSL would ask at the terminal */
    BIO *source = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase);
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    size_t length = key != NULL ? (size_t)EVP_PKEY_get_size(key) : 1;
    unsigned char *signature = arena_alloc(arena, length);
    bool is_signed =
        key != NULL && EVP_PKEY_is_a(key, "RSA") &&
        EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, key) == 1 &&
        EVP_DigestSign(digest, signature, &length, (const unsigned char *)text, strlen(text)) == 1;
    EVP_MD_CTX_free(digest);
    EVP_PKEY_free(key);
    BIO_free(source);
    return is_signed ? base64_url(arena, signature, length) : NULL;
}

static const char *make_jwt(struct arena *arena, const struct forge_options *options,
                            struct error *error)
{
    static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
    const char *pem = file_read_text(arena, options->app_key_file, error);
    if (pem == NULL) {
        return NULL;
    }
    struct node *claims = node_map(arena);
    map_set_integer(arena, claims, "iat", (clock_now() - CLOCK_SKEW) / SECOND);
    map_set_integer(arena, claims, "exp", (clock_now() + JWT_LIFE) / SECOND);
    map_set_string(arena, claims, "iss", options->app_id);
    const char *payload = json_text(arena, claims);
    const char *content = arena_printf(arena, "%s.%s", base64_url(arena, header, strlen(header)),
                                       base64_url(arena, payload, strlen(payload)));
    const char *signature = sign(arena, pem, content);
    if (signature != NULL) {
        return arena_printf(arena, "%s.%s", content, signature);
    }
    error_set(error, "%s holds no RSA private key in PEM form", options->app_key_file);
    return NULL;
}

static bool renew(struct app *app, struct error *error)
{
    SCOPED_ARENA(arena);
    struct forge *forge = app->forge;
    struct node *reply = NULL;
    struct forge_request request = {
        .path = forge_path(&arena, forge, "/installation"),
        .token = make_jwt(&arena, &forge->options, error),
    };
    forge->token_may_come = false;
    if (request.token == NULL) {
        return false;
    }
    enum forge_result result = forge_call(forge, &arena, &request, &reply, error);
    forge->token_may_come = result == FORGE_FAILED;
    if (result == FORGE_MISSING) {
        return error_set(error, "it is not installed on %s", forge->options.project);
    }
    if (result == FORGE_DENIED) {
        return error_set(error, "its key was refused; check the id, the key and this clock");
    }
    if (result != FORGE_OK) {
        return false;
    }

    request.method = "POST";
    request.body = node_map(&arena);
    request.path = arena_printf(&arena, "/app/installations/%lld/access_tokens",
                                (long long)map_integer(reply, "id", 0));
    result = forge_call(forge, &arena, &request, &reply, error);
    forge->token_may_come = result == FORGE_FAILED;
    if (result != FORGE_OK) {
        return false;
    }
    const char *token = map_string(reply, "token");
    if (token == NULL) {
        return error_set(error, "the answer holds no token");
    }
    buffer_truncate(&app->token, 0);
    buffer_add(&app->token, token);
    app->renew_at = clock_steady() + TOKEN_LIFE - TOKEN_MARGIN;
    return true;
}

static const char *get_token(void *context, struct arena *arena, struct error *error)
{
    struct app *app = context;
    if (!semaphore_enter(&app->renewing)) {
        error_set(error, "interrupted");
        return NULL;
    }
    bool has_token = (app->token.length > 0 && clock_steady() < app->renew_at) || renew(app, error);
    semaphore_leave(&app->renewing);
    if (has_token || (app->renew_at != 0 && clock_steady() < app->renew_at + TOKEN_MARGIN)) {
        error_clear(error);
        return buffer_copy_to(&app->token, arena);
    }
    error_wrap(error, "no token for GitHub App %s", app->forge->options.app_id);
    return NULL;
}

static void forget_token(void *context)
{
    ((struct app *)context)->renew_at = 0;
}

struct token_source github_app_tokens(struct forge *forge)
{
    struct app *app = ARENA_NEW(&forge->arena, struct app);
    *app = (struct app){.forge = forge, .renewing = {.limit = 1}};
    arena_defer(&forge->arena, release_app, app);
    return (struct token_source){.get = get_token, .refused = forget_token, .context = app};
}
