/* A GitHub App's tokens: its key signs a JWT, which buys an installation's token for an hour. */
#pragma once

#include "agent/forge/client.h"

/* Its state lives in the forge's arena. */
struct token_source github_app_tokens(struct forge *forge);
