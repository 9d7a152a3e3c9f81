/*
 * The table of a spec's fields. It drives decoding, defaults, the JSON Schema, "did you mean", and
 * what a change to each field costs.
 */
#pragma once

#include "render/base/report.h"
#include "render/spec/compare.h"

#define OUR_API_VERSION "flinksync.dev/v1"
#define OPERATOR_API_VERSION "flink.apache.org/v1beta1"

/* A FlinkSessionJob's name for the field `cluster`. */
#define OPERATOR_CLUSTER_FIELD "deploymentName"

/* These also hold for the advice on a job that has no `autoscaling`. */
#define DEFAULT_MAX_LAG "2m"
#define DEFAULT_TARGET_UTILIZATION 70

enum field_type {
    FIELD_BLOCK,          /* holds other fields */
    FIELD_OPTIONAL_BLOCK, /* one whose presence means something, so it gets no defaults unasked */
    FIELD_TEXT,
    FIELD_INTEGER,
    FIELD_BOOLEAN,
    FIELD_CHOICE,
    FIELD_COUNT_OR_PERCENT,
    FIELD_DURATION,
    FIELD_MEMORY,
    FIELD_CPU,
    FIELD_QUANTITY,
    FIELD_VERSION,
    FIELD_TEXT_LIST,
    FIELD_TEXT_MAP,
    FIELD_RESOURCE_MAP, /* from a resource's name to its amount */
    FIELD_OBJECT,       /* a piece of a Kubernetes object */
    FIELD_OBJECT_LIST,
    FIELD_FREE_MAP, /* checked by the code that uses it */
};

struct field {
    const char *path; /* under `spec`, joined by dots; a block comes before its fields */
    enum field_type type;
    enum impact impact;
    const char *description;
    const char *fallback;          /* the default, as it would be written */
    const char *operator_fallback; /* the default in the operator's kinds, where that differs */
    const char *const *choices;    /* ends with NULL; in the order of the field's enum */
    int64_t minimum;               /* of an integer or a duration */
    int64_t maximum;               /* 0: none */
    bool required;
};

/* Ends with a field without a path. */
extern const struct field spec_fields[];

const struct field *field_find(const char *path);

/* The field's last name, if it stands directly in the block at `parent` ("" for the top). */
const char *field_name_in(const struct field *field, const char *parent);

/* Whether a session job, or else a cluster, can have the field. */
bool field_is_for(const struct field *field, bool is_session_job);

bool field_is_block(const struct field *field);

/* The place of a value among the field's choices, or 0. */
int field_choice_index(const struct field *field, const char *value);

/* Checks a spec against the field table, and gives each value its one spelling and type. */

/*
 * A new tree without the values that are wrong. Where `is_partial`, as for a template or defaults
 * by themselves, values that hold a reference are ignored.
 */
struct node *decode_spec(struct report *report, const struct node *spec, bool is_partial);

/* Fills in the table's defaults. These have no position, which tells them from given values. */
void decode_add_defaults(struct arena *arena, struct node *spec, bool is_operators,
                         bool is_session_job);
