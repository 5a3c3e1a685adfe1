/* Scrolls over a map whose tiles are shared by a cache, the views and a list of bookmarks. */
#include "common.h"

enum {
    CACHED = 4,
    BOOKMARKS = 8,
    STEPS = 30
};

struct view {
    cl_command_queue queue;
    cl_mem tile;
};

static cl_context context;
static cl_command_queue queue;
static cl_mem screen;
static struct {
    int key;
    cl_mem tile;
} cache[CACHED];
static cl_mem bookmarks[BOOKMARKS];
static int bookmark_count;

static cl_mem decode(int key)
{
    cl_mem tile = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    check(clEnqueueFillBuffer(queue, tile, &key, sizeof key, 0, BYTES, 0, NULL, NULL));
    return tile;
}

static void cache_put(int key, cl_mem tile)
{
    int slot = key % CACHED;
    check(clRetainMemObject(tile)); /* <- branch_evict container_cache */
    if (cache[slot].tile && !fault("branch_evict"))
        check(clReleaseMemObject(cache[slot].tile));
    cache[slot].key = key;
    cache[slot].tile = tile;
}

static void cache_clear(void)
{
    for (int slot = 0; slot < CACHED; slot++)
        if (cache[slot].tile)
            check(clReleaseMemObject(cache[slot].tile));
}

/* The caller releases the result. */
static cl_mem fetch(int key)
{
    cl_mem tile = cache[key % CACHED].tile;
    if (tile && cache[key % CACHED].key == key) {
        check(clRetainMemObject(tile));
        return tile;
    }
    tile = decode(key); /* <- branch_blank */
    cache_put(key, tile);
    return tile;
}

static struct view *view_open(cl_mem tile)
{
    struct view *view = malloc(sizeof *view);
    if (!view)
        abort();
    *view = (struct view){queue, tile};
    check(clRetainCommandQueue(view->queue));
    check(clRetainMemObject(view->tile));
    return view;
}

static void view_draw(const struct view *view)
{
    check(clEnqueueCopyBuffer(view->queue, view->tile, screen, 0, 0, BYTES, 0, NULL, NULL));
    check(clFinish(view->queue));
}

static void view_close(struct view *view)
{
    check(clReleaseMemObject(view->tile));
    check(clReleaseCommandQueue(view->queue));
    free(view);
}

static void bookmark(cl_mem tile)
{
    check(clRetainMemObject(tile)); /* <- branch_duplicate container_bookmarks */
    for (int i = 0; i < bookmark_count; i++) {
        if (bookmarks[i] == tile) {
            if (!fault("branch_duplicate"))
                check(clReleaseMemObject(tile));
            return;
        }
    }
    bookmarks[bookmark_count++] = tile;
}

static void show_tooltip(cl_mem tile)
{
    struct view *tooltip = view_open(tile); /* <- owner_tooltip */
    view_draw(tooltip);
    if (!fault("owner_tooltip"))
        view_close(tooltip);
}

static void scroll_to(int step)
{
    int key = step / 2;
    cl_mem tile = fetch(key);
    bool is_blank = step % 14 == 6;
    if (is_blank) {
        if (!fault("branch_blank"))
            check(clReleaseMemObject(tile));
        return;
    }
    struct view *view = view_open(tile);
    view_draw(view);
    if (step % 5 == 0)
        show_tooltip(tile);
    if (key % 4 == 1)
        bookmark(tile);
    view_close(view);
    check(clReleaseMemObject(tile));
}

int main(void)
{
    cl_device_id device = first_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    screen = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, NULL);
    cl_mem home = fetch(0);
    struct view *overview = view_open(home); /* <- owner_overview */
    check(clReleaseMemObject(home));
    for (int step = 0; step < STEPS; step++) {
        scroll_to(step);
        view_draw(overview);
    }
    if (!fault("owner_overview"))
        view_close(overview);
    if (!fault("container_bookmarks"))
        while (bookmark_count)
            check(clReleaseMemObject(bookmarks[--bookmark_count]));
    if (!fault("container_cache"))
        cache_clear();
    check(clReleaseMemObject(screen));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
    return 0;
}
