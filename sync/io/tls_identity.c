#include "sync/io/tls_identity.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>

#include "render/base/memory.h"
#include "render/base/text.h"
#include "sync/io/file.h"
#include "sync/io/log.h"

static struct {
    struct tls_files files;
    struct tls_identity identity;
    char *seen; /* all that the files last held, or why they could not be read */
} loaded;

static void release(struct tls_identity *identity)
{
    X509_STORE_free(identity->authorities);
    X509_free(identity->certificate);
    sk_X509_pop_free(identity->chain, X509_free);
    EVP_PKEY_free(identity->key);
    *identity = (struct tls_identity){.generation = identity->generation};
}

static STACK_OF(X509) * parse_certificates(const char *path, const char *text, struct error *error)
{
    BIO *source = BIO_new_mem_buf(text, -1);
    STACK_OF(X509) *found = sk_X509_new_null();
    for (X509 *next = NULL; (next = PEM_read_bio_X509(source, NULL, NULL, "")) != NULL;) {
        (void)sk_X509_push(found, next);
    }
    bool is_whole = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
    BIO_free(source);
    if (!is_whole || sk_X509_num(found) <= 0) {
        error_set(error,
                  is_whole ? "%s holds no certificate in PEM" : "%s holds a damaged certificate",
                  path);
        sk_X509_pop_free(found, X509_free);
        return NULL;
    }
    return found;
}

static bool parse_authorities(const char *text, struct tls_identity *out, struct error *error)
{
    STACK_OF(X509) *found = parse_certificates(loaded.files.authorities, text, error);
    out->authorities = X509_STORE_new();
    for (int i = 0; i < sk_X509_num(found); i++) {
        (void)X509_STORE_add_cert(out->authorities, sk_X509_value(found, i));
    }
    sk_X509_pop_free(found, X509_free);
    return found != NULL;
}

static bool parse_own(struct tls_files texts, struct tls_identity *out, struct error *error)
{
    out->chain = parse_certificates(loaded.files.certificate, texts.certificate, error);
    if (out->chain == NULL) {
        return false;
    }
    out->certificate = sk_X509_shift(out->chain);
    BIO *source = BIO_new_mem_buf(texts.key, -1);
    /* Without a password, OpenSSL would ask for one on the terminal. */
    out->key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    BIO_free(source);
    if (out->key == NULL) {
        return error_set(error, "%s holds no private key in PEM without a password",
                         loaded.files.key);
    }
    return X509_check_private_key(out->certificate, out->key) == 1 ||
           error_set(error, "%s is not the key of the first certificate in %s", loaded.files.key,
                     loaded.files.certificate);
}

static bool read_file(struct arena *arena, const char *path, const char **out, struct error *error)
{
    *out = path != NULL ? file_read_text(arena, path, error) : "";
    return *out != NULL;
}

/* False only the first time that the files are found as they are. */
static bool load(struct error *error)
{
    SCOPED_ARENA(scratch);
    struct tls_files files = loaded.files;
    struct tls_files texts = {0};
    bool ok = read_file(&scratch, files.authorities, &texts.authorities, error) &&
              read_file(&scratch, files.certificate, &texts.certificate, error) &&
              read_file(&scratch, files.key, &texts.key, error);
    const char *seen =
        ok ? arena_printf(&scratch, "%s\n%s\n%s", texts.authorities, texts.certificate, texts.key)
           : error->message;
    if (text_equal(seen, loaded.seen)) {
        return true;
    }
    free(loaded.seen);
    loaded.seen = memory_copy_text(seen);

    struct tls_identity fresh = {.generation = loaded.identity.generation + 1};
    ok = ok && (files.authorities == NULL || parse_authorities(texts.authorities, &fresh, error)) &&
         (files.certificate == NULL || parse_own(texts, &fresh, error));
    /* libcurl would take what is left in the queue for a connection's error. */
    ERR_clear_error();
    release(ok ? &loaded.identity : &fresh);
    if (ok) {
        loaded.identity = fresh;
    }
    return ok;
}

bool tls_identity_configure(struct tls_files files, struct error *error)
{
    release(&loaded.identity);
    free(loaded.seen);
    loaded.seen = NULL;
    loaded.files = files;
    return load(error);
}

const struct tls_identity *tls_identity_current(void)
{
    SCOPED_ERROR(error);
    if (!load(&error)) {
        log_warning("%s; the certificates for Flink stay as they were", error.message);
    }
    return &loaded.identity;
}
