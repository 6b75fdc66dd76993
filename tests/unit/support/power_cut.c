#include "support/power_cut.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"

typedef struct Node Node;

typedef struct {
    const char *name;
    Node *node;
} Entry;

/* A directory's entries, or a file's bytes. */
typedef struct {
    Entry *entries;
    size_t entry_count;
    Slice bytes;
} Contents;

struct Node {
    int descriptor; /* kept open, so that its inode's number is never used again */
    bool is_directory;
    Contents synced;
};

static struct {
    Arena arena;
    Map by_inode;
    Node *root;
    void (*before_sync)(void *context);
    void *context;
} disk;

static Node *node_at(int directory, const char *name) {
    struct stat facts;
    ASSERT(fstatat(directory, name, &facts, 0) == 0);
    Slice key = slice_of(&facts.st_ino, sizeof facts.st_ino);
    Node *node = map_get(&disk.by_inode, key);
    if (node == NULL) {
        node = arena_zeroed(&disk.arena, 1, sizeof *node);
        *node = (Node){.descriptor = openat(directory, name, O_RDONLY),
                       .is_directory = S_ISDIR(facts.st_mode)};
        ASSERT(node->descriptor >= 0);
        map_put(&disk.by_inode, key, node);
    }
    return node;
}

static Contents present_contents(const Node *node) {
    struct stat facts;
    ASSERT(fstat(node->descriptor, &facts) == 0);
    if (!node->is_directory) {
        size_t size = (size_t)facts.st_size;
        uint8_t *bytes = arena_zeroed(&disk.arena, size + 1, 1);
        ASSERT(pread(node->descriptor, bytes, size, 0) == facts.st_size);
        return (Contents){.bytes = slice_of(bytes, size)};
    }
    Error error;
    DirectoryListing listing;
    ASSERT(directory_list(arena_format(&disk.arena, "/proc/self/fd/%d", node->descriptor),
                          &disk.arena, &listing, &error) == STATUS_OK);
    Entry *entries = arena_zeroed(&disk.arena, listing.count + 1, sizeof *entries);
    for (size_t i = 0; i < listing.count; i++) {
        entries[i] = (Entry){listing.names[i], node_at(node->descriptor, listing.names[i])};
    }
    return (Contents){.entries = entries, .entry_count = listing.count};
}

static void on_sync(const File *file) {
    disk.before_sync(disk.context);
    Node *node = node_at(AT_FDCWD, file->path);
    node->synced = present_contents(node);
}

void power_cut_follow(const char *root, void (*before_sync)(void *context), void *context) {
    disk.root = node_at(AT_FDCWD, root);
    disk.before_sync = before_sync;
    disk.context = context;
    file_observe_syncs(on_sync);
}

void power_cut_stop(void) {
    file_observe_syncs(NULL);
    size_t cursor = 0;
    for (const Node *node; (node = map_next(&disk.by_inode, &cursor)) != NULL;) {
        close(node->descriptor);
    }
    map_free(&disk.by_inode);
    arena_free(&disk.arena);
}

static void write_file(const Node *node, const char *path, Random *luck) {
    Buffer bytes = {0};
    buffer_append_slice(&bytes, node->synced.bytes);
    Slice present = luck != NULL ? present_contents(node).bytes : (Slice){0};
    if (present.size > bytes.size) {
        size_t extra = 1 + random_below(luck, present.size - bytes.size);
        buffer_append(&bytes, present.data + bytes.size, extra);
        size_t hole = random_below(luck, extra);
        if (random_below(luck, 2) == 0) {
            memset(bytes.data + bytes.size - extra + hole, 0, random_below(luck, extra - hole));
        }
    }
    int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
    ASSERT(write(descriptor, bytes.data, bytes.size) == (ssize_t)bytes.size &&
           close(descriptor) == 0);
    buffer_free(&bytes);
}

static void write_node(const Node *node, const char *path, Random *luck) {
    if (!node->is_directory) {
        write_file(node, path, luck);
        return;
    }
    ASSERT(mkdir(path, 0700) == 0);
    Contents contents =
        luck != NULL && random_below(luck, 2) == 0 ? present_contents(node) : node->synced;
    for (size_t i = 0; i < contents.entry_count; i++) {
        write_node(contents.entries[i].node,
                   arena_format(&disk.arena, "%s/%s", path, contents.entries[i].name), luck);
    }
}

void power_cut_image(const char *image, Random *luck) {
    write_node(disk.root, image, luck);
}
