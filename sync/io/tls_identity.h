/* Whom the agent trusts to be Flink, and what it shows Flink. Both come from files in PEM. */
#pragma once

#include <openssl/ssl.h>

#include "render/base/error.h"

/* Each may be NULL. The texts must last as long as they are used. */
struct tls_files {
    const char *authorities;
    const char *certificate; /* followed by its chain */
    const char *key;
};

struct tls_identity {
    int generation;          /* rises whenever the files have changed */
    X509_STORE *authorities; /* NULL: none were given */
    X509 *certificate;       /* likewise, with the next two */
    STACK_OF(X509) * chain;
    EVP_PKEY *key;
};

/* Names the files for the whole process, and checks what they hold now. */
bool tls_identity_configure(struct tls_files files, struct error *error);

/*
 * Reads the files again. While they do not make sense, as in the middle of a renewal, what they
 * last held stays in use. The result must not be kept across a wait.
 */
const struct tls_identity *tls_identity_current(void);
