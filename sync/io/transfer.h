/* Runs libcurl's transfers on the event loop, over one pool of connections. For http.c. */
#pragma once

#include <curl/curl.h>

#include "sync/io/task.h"

struct transfer {
    CURL *handle;
    bool done;
    CURLcode outcome;
    struct task_signal progress; /* raised when it is done */
};

/* Makes the handle, for the caller to set up. The transfer must not move until it is closed. */
void transfer_open(struct transfer *transfer);
void transfer_start(struct transfer *transfer);
/* Abandons it if it is not done. */
void transfer_close(struct transfer *transfer);
