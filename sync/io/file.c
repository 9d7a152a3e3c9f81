#include "sync/io/file.h"

#include <ctype.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "render/base/buffer.h"

#define LARGEST_FILE (16 * 1024 * 1024)

char *file_read_text(struct arena *arena, const char *path, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        error_set(error, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    SCOPED_BUFFER(text);
    char chunk[4096];
    size_t length = sizeof(chunk);
    while (length == sizeof(chunk) && text.length <= LARGEST_FILE) {
        length = fread(chunk, 1, sizeof(chunk), file);
        buffer_add_sized(&text, chunk, length);
    }
    int problem = ferror(file) != 0 ? errno : 0;
    (void)fclose(file);
    if (problem != 0 || text.length > LARGEST_FILE) {
        error_set(error, "cannot read %s: %s", path, strerror(problem != 0 ? problem : EFBIG));
        return NULL;
    }
    return buffer_copy_to(&text, arena);
}

char *file_read_trimmed(struct arena *arena, const char *path, struct error *error)
{
    char *text = file_read_text(arena, path, error);
    if (text == NULL) {
        return NULL;
    }
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        text[--length] = '\0';
    }
    return text + strspn(text, " \t\r\n");
}

bool file_create(const char *path, const char *bytes, size_t size)
{
    FILE *stream = fopen(path, "wxe");
    bool is_written = stream != NULL && fwrite(bytes, 1, size, stream) == size;
    return stream != NULL && fclose(stream) == 0 && is_written;
}

bool file_make_parents(const char *path, mode_t mode)
{
    AUTO_FREE char *prefix = memory_copy_text(path);
    for (char *slash = strchr(prefix + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(prefix, mode) != 0 && errno != EEXIST) {
            return false;
        }
        *slash = '/';
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

bool file_remove_folder(const char *path)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT;
}
