#include "calls/vulkan/members.h"

enum {
    BUCKETS = 1 << 16
};

/*
 * A pool's members of one type form a ring with a head node, whose handle is 0. Every node is also
 * in a bucket of the hash table.
 */
struct node {
    struct member member;
    struct node *next_in_bucket;
    struct node *previous, *next;
};

static PER_PROCESS struct {
    uint8_t lock;
    struct node **buckets;
    struct node *spare;
} table;

static struct node **link_to(struct member member)
{
    struct node **link = &table.buckets[mix(mix(member.pool) + member.handle) % BUCKETS];
    while (*link &&
           ((*link)->member.pool != member.pool || (*link)->member.handle != member.handle ||
            (*link)->member.type != member.type))
        link = &(*link)->next_in_bucket;
    return link;
}

static struct node **link_to_head(struct member member)
{
    return link_to((struct member){member.pool, 0, member.type});
}

static struct node *insert(struct member member, struct node *head)
{
    struct node *node = table.spare ? table.spare : memory_keep(sizeof *node);
    if (!node)
        return NULL;
    struct node **link = link_to(member);
    table.spare = node->next_in_bucket;
    *node = (struct node){member, *link, head ? head : node, head ? head->next : node};
    *link = node->previous->next = node->next->previous = node;
    return node;
}

static void unlink_node(struct node **link)
{
    struct node *node = *link;
    if (!node)
        return;
    node->previous->next = node->next;
    node->next->previous = node->previous;
    *link = node->next_in_bucket;
    node->next_in_bucket = table.spare;
    table.spare = node;
}

bool members_add(struct member member)
{
    busy_lock_take(&table.lock);
    if (!table.buckets)
        table.buckets = memory_keep(BUCKETS * sizeof *table.buckets);
    struct node *head = table.buckets ? *link_to_head(member) : NULL;
    if (table.buckets && !head)
        head = insert((struct member){member.pool, 0, member.type}, NULL);
    bool is_added = head && insert(member, head);
    busy_lock_drop(&table.lock);
    return is_added;
}

void members_remove(struct member member)
{
    busy_lock_take(&table.lock);
    if (table.buckets && member.handle)
        unlink_node(link_to(member));
    busy_lock_drop(&table.lock);
}

uintptr_t members_take(uintptr_t pool, unsigned type)
{
    busy_lock_take(&table.lock);
    struct node *head = table.buckets ? *link_to((struct member){pool, 0, type}) : NULL;
    /* If the ring has no members left, head->next is the head itself, which is removed last. */
    uintptr_t handle = head ? head->next->member.handle : 0;
    if (head)
        unlink_node(link_to(head->next->member));
    busy_lock_drop(&table.lock);
    return handle;
}
