#include "render/catalog/loader.h"

void loader_attach_reads(struct loader *loader)
{
    (void)loader;
}
