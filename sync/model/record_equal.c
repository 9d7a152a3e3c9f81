#include "render/base/text.h"
#include "sync/model/record_codec.h"
#include "sync/model/record_fields.h"

static bool structs_equal(const struct stored_field *fields, const char *left, const char *right);

static bool lists_equal(const struct stored_field *field, const char *left, const char *right)
{
    const char *left_items = *(const char *const *)(left + field->offset);
    const char *right_items = *(const char *const *)(right + field->offset);
    size_t count = *(const size_t *)(left + field->count_offset);
    bool equal = count == *(const size_t *)(right + field->count_offset);
    for (size_t i = 0; equal && left_items != right_items && i < count; i++) {
        size_t offset = i * field->item_size;
        equal = structs_equal(field->fields, left_items + offset, right_items + offset);
    }
    return equal;
}

static bool specs_are_stored_alike(const struct cluster_spec *left,
                                   const struct cluster_spec *right)
{
    SCOPED_ARENA(scratch);
    return left == right ||
           (left != NULL && right != NULL &&
            text_equal(spec_stored_text(&scratch, left), spec_stored_text(&scratch, right)));
}

static bool fields_equal(const struct stored_field *field, const char *left, const char *right)
{
    const void *one = left + field->offset;
    const void *other = right + field->offset;
    switch (field->type) {
    case STORED_BOOL:
        return *(const bool *)one == *(const bool *)other;
    case STORED_INT:
        return *(const int *)one == *(const int *)other;
    case STORED_INT64:
    case STORED_NONCE:
    case STORED_MOMENT:
        return *(const int64_t *)one == *(const int64_t *)other;
    case STORED_TEXT:
        return text_equal(*(const char *const *)one, *(const char *const *)other);
    case STORED_ENUM:
    case STORED_LEVEL:
        return *(const unsigned *)one == *(const unsigned *)other;
    case STORED_SPEC:
        return specs_are_stored_alike(*(const struct cluster_spec *const *)one,
                                      *(const struct cluster_spec *const *)other);
    case STORED_STRUCT:
        return structs_equal(field->fields, one, other);
    case STORED_LIST:
        return lists_equal(field, left, right);
    }
    return false;
}

static bool structs_equal(const struct stored_field *fields, const char *left, const char *right)
{
    if (text_is_empty(fields->key)) {
        return fields_equal(fields, left, right);
    }
    for (const struct stored_field *field = fields; field->key != NULL; field++) {
        if (!fields_equal(field, left, right)) {
            return false;
        }
    }
    return true;
}

bool record_equal(const struct record *left, const struct record *right)
{
    return structs_equal(record_fields, (const char *)left, (const char *)right);
}
