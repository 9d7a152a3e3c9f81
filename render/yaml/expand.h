/*
 * The template engine, for users' templates and the built-in manifests alike. It works on trees,
 * and never looks inside a value that it has put in, so no value can change a document's shape.
 *
 *   ${{ a.b }}          as a whole scalar, the variable with its type; inside a string, its text
 *   $${{                a literal ${{
 *   $if: ${{ a }}       in a map: the map is left out if the variable is false or has no value
 *   $splice: ${{ a }}   in a map: adds those entries of the variable that the map lacks;
 *                       alone in an item of a list: adds the variable's items
 *
 * A variable that is null has no value: an entry or item that consists of it is left out.
 */
#pragma once

#include "render/base/report.h"

/* A new tree that shares scalars with both inputs, or NULL if all of it is left out. */
struct node *template_expand(struct report *report, const struct node *template,
                             const struct node *variables);

/* Whether the node is a string with a reference in it. */
bool template_has_reference(const struct node *node);
/* Whether the text is one reference and nothing else. */
bool template_is_one_reference(const char *text);
