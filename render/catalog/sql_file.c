#include "render/catalog/loader.h"

void loader_read_sql(struct loader *loader, struct report *report, struct node *spec)
{
    (void)loader;
    (void)report;
    (void)spec;
}
