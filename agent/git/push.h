/* The push of a `struct fetch_request`. It blocks, as a fetch does. */
#pragma once

#include "agent/git/fetch.h"

bool push_files(const struct fetch_request *request, struct error *error);
