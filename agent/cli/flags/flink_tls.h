/* The flags of every command that talks to Flink. */
#pragma once

#include "agent/cli/parser/command.h"

extern const struct flag flink_ca_file_flag;
extern const struct flag flink_cert_file_flag;
extern const struct flag flink_key_file_flag;

#define FLINK_TLS_FLAGS &flink_ca_file_flag, &flink_cert_file_flag, &flink_key_file_flag

/* Reads no file. */
bool flink_tls_flags_check(const struct invocation *invocation, struct error *error);

/* Checks the flags and their files, and has all later requests to Flink use them. */
bool flink_tls_from_flags(const struct invocation *invocation, struct error *error);
