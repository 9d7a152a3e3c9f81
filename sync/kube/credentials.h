/* What a request logs in with. Files are read again and plugins run again as it grows old. */
#pragma once

#include "sync/io/task.h"
#include "sync/kube/config.h"

/* Zeroed is empty. The texts are borrowed until the caller next waits. */
struct credentials {
    const char *token;
    const char *certificate;
    const char *key;

    struct arena arena;
    millis loaded_at;  /* on the steady clock, like the next */
    millis good_until; /* 0: never loaded */
    bool loading;
    struct task_signal loaded;
    struct error failure; /* of the last load */
};

void credentials_release(struct credentials *credentials);

/* Loads them if they are missing or old. */
bool credentials_refresh(struct credentials *credentials, const struct kube_config *config,
                         struct error *error);

/* The server refused a request of that time. True if loading them again may give others. */
bool credentials_refused(struct credentials *credentials, const struct kube_config *config,
                         millis sent_at);
