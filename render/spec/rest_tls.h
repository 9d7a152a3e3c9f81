/* TLS on Flink's REST port: by `restTLS`, or by Flink's own keys and the user's stores. */
#pragma once

#include "render/spec/resolution.h"

/* For resolve_settings. Leaves REST_TLS_KEY as "true" exactly if the port speaks TLS. */
void resolve_rest_tls(struct resolution *resolution);
