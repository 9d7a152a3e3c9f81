/* The flags that `run` and `sync` share. */
#pragma once

#include "agent/cli/flags/flink_tls.h"
#include "agent/cli/flags/kube.h"
#include "agent/cli/flags/source.h"
#include "agent/runtime/runtime.h"
#include "sync/io/log.h"

extern const struct flag name_flag;
extern const struct flag namespaces_flag;
extern const struct flag allow_cluster_scoped_flag;
extern const struct flag max_concurrent_upgrades_flag;
extern const struct flag max_deletes_flag;
extern const struct flag state_ref_flag;
extern const struct flag lease_namespace_flag;
extern const struct flag log_level_flag;
extern const struct flag log_format_flag;

#define RUNTIME_FLAGS                                                                              \
    &name_flag, SOURCE_FLAGS, &sops_age_key_file_flag, &namespaces_flag,                           \
        &allow_cluster_scoped_flag, &max_concurrent_upgrades_flag, &max_deletes_flag,              \
        &state_ref_flag, KUBE_FLAGS, FLINK_TLS_FLAGS, &lease_namespace_flag, &log_level_flag,      \
        &log_format_flag

/* Checks those of RUNTIME_FLAGS that are more than their kind says, and reads no file. */
bool runtime_flags_check(const struct invocation *invocation, struct error *error);

/* Reads `repo_flag` and RUNTIME_FLAGS, and sets up the log, from `usual_level` up unless told. */
bool runtime_options_from_flags(const struct invocation *invocation, enum engine_role role,
                                enum log_level usual_level, struct runtime_options *out,
                                struct error *error);
