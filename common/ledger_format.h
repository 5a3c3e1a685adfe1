/*
 * The ledger file, as the recorder writes it and the reporter reads it.
 *
 * A header is followed by records, each a whole number of 32-byte units. A record starts with its
 * kind and size, so a reader skips kinds that it does not know; a unit that starts with zeros is
 * unused. A record's size is written first and its kind last, so any instant can be the last.
 *
 * Released files must stay readable: add kinds and flags, or use reserved fields, but do not move
 * or renumber anything without raising LEDGER_VERSION and keeping a reader for the old one.
 */
#pragma once

#include <stdint.h>

#define LEDGER_MAGIC "refaudit"
/*
 * Since version 2 the recorder searches for who holds each handle, so a reader needs no list of
 * libraries.
 */
#define LEDGER_VERSION 2
#define LEDGER_SUFFIX ".ledger"
/* The prefix of a type's name where the program has named that type itself. */
#define USER_TYPE_PREFIX "user."
#define LEDGER_UNIT 32
#define LEDGER_HEADER_SIZE 4096
#define LEDGER_SAMPLES 32
#define LEDGER_MAX_SIZE (UINT64_C(16) << 30)

/* A record's offset in the file, counted in units. 0 means no record. */
typedef uint32_t ledger_ref;

enum ledger_trouble {
    TROUBLE_NONE,
    TROUBLE_CREATE,
    TROUBLE_GROW,
    TROUBLE_CAP,
    TROUBLE_MEMORY,
    TROUBLE_REENTERED,
    TROUBLE_STUBS,
    TROUBLE_STACK_MISMATCH,
    TROUBLE_UNWINDERS_DIFFER,
};

static inline const char *ledger_trouble_text(uint32_t trouble)
{
    static const char *const texts[] = {
        [TROUBLE_CREATE] = "the ledger could not be created",
        [TROUBLE_GROW] = "the ledger could not grow",
        [TROUBLE_CAP] = "the ledger reached its size cap (--max-ledger)",
        [TROUBLE_MEMORY] = "the recorder ran out of memory",
        [TROUBLE_REENTERED] = "a signal handler made a call while another was being recorded",
        [TROUBLE_STUBS] = "the program looked up more entry points than the recorder can wrap",
        [TROUBLE_STACK_MISMATCH] = "a remembered stack differed from a fresh unwind",
        [TROUBLE_UNWINDERS_DIFFER] = "a stack differed from the one that libunwind found",
    };
    return trouble && trouble < sizeof texts / sizeof *texts ? texts[trouble] : "unknown cause";
}

/*
 * Says why a process has no ledger. If the recorder cannot write the run's log either, it sends
 * this to `refaudit run`, on an abstract socket that is named after the run's id.
 */
struct ledger_distress {
    int32_t pid;
    uint32_t trouble;
    int32_t error_number;
};

struct ledger_killing {
    int32_t pid;
    int32_t signal;
    uint64_t unix_ms;
};

/* How far the whole process had got at one moment. */
struct ledger_activity {
    uint64_t calls;
    uint64_t created;
    uint32_t live;
    uint32_t ms;
};

/*
 * Bytes held in handles of all types. Each byte counts once: `held` includes the blocks that a pool
 * hands out, but not the segments that the pool cuts them from.
 */
struct ledger_memory {
    uint64_t held;
    uint64_t in_segments;
    uint64_t ever_made;
    uint64_t peak;
    uint32_t peak_number; /* how often the peak has risen */
    uint32_t peak_ms;
};

enum {
    DUE_FOR_GROWTH = 1 << 0,
    DUE_FOR_REFUSAL = 1 << 1,
    DUE_ON_REQUEST = 1 << 2, /* set by `refaudit report --holders`, from outside the process */
};

/*
 * The state of searches for holders in mid-run. The recorder clears a DUE_ bit in `due` when it
 * begins that search.
 */
struct ledger_pauses {
    uint32_t due;
    uint32_t takes_requests; /* 0 in older ledgers */
    uint32_t scan_seconds;
    uint32_t answers; /* rises when a requested search has ended */
    char trouble[96]; /* why the last requested search could not finish, or empty */
    /*
     * Set while a helper process is searching. The helper shares the ledger's mapping, and outlives
     * a killed process by a moment.
     */
    uint32_t has_helper;
    uint32_t reserved;
};

struct ledger_header {
    char magic[8];
    uint32_t version;
    uint32_t exited;
    uint64_t size;
    uint64_t started_unix_ms;
    int32_t pid;
    int32_t parent_pid;
    int32_t rank; /* -1 outside MPI */
    int32_t exit_status;
    uint32_t trouble;
    int32_t trouble_errno;
    uint32_t exited_ms; /* this and every other _ms field count from the first call */
    uint32_t traced;
    ledger_ref command; /* text: each argument ends in a NUL */
    ledger_ref label;
    char host[72];
    struct ledger_killing killing; /* filled in by `refaudit run`, if a signal ended the process */
    struct ledger_memory memory;
    struct ledger_activity at_exit; /* when the exit began; all zeros until then */
    struct ledger_pauses pauses;
    uint32_t ending_flags;
    /* Filled in by `refaudit run`: the exit status that the parent saw, plus 1. 0 if unknown. */
    uint32_t seen_status;
};

enum {
    /* A Go program: its runtime exits by a system call of its own. */
    ENDS_WITHOUT_LIBC = 1 << 0,
    /* The process called _exit(0), and the search for holders ran then. */
    LEFT_AT_ONCE = 1 << 1,
};

#define LEDGER_HOST_OFFSET 2048
#define LEDGER_HOST_SAMPLES 64

/* Each amount is the lowest reading between this sample's time and the next sample's. */
struct ledger_host_sample {
    uint64_t ms;
    uint64_t anonymous;  /* resident bytes that no file backs */
    uint64_t in_handles; /* the header's memory.held */
};

/* `refaudit run` writes this at LEDGER_HOST_OFFSET, which the recorder leaves as zeros. */
struct ledger_host_memory {
    uint64_t resident;
    uint64_t peak_resident;
    uint64_t span_ms; /* the time that one sample covers, once the samples have been thinned out */
    uint64_t count;
    struct ledger_host_sample samples[LEDGER_HOST_SAMPLES];
};

_Static_assert(sizeof(struct ledger_header) <= LEDGER_HOST_OFFSET &&
                   LEDGER_HOST_OFFSET + sizeof(struct ledger_host_memory) <= LEDGER_HEADER_SIZE,
               "both must fit before the first record");

enum ledger_kind {
    LEDGER_UNUSED,
    LEDGER_FREE,
    LEDGER_TEXT,
    LEDGER_TYPE,
    LEDGER_FUNCTION,
    LEDGER_MODULE,
    LEDGER_STACK,
    LEDGER_THREAD,
    LEDGER_GAUGE,
    LEDGER_CELL,
    LEDGER_HANDLE,
    LEDGER_ENTRY,
    LEDGER_PATTERN,
    LEDGER_MISUSE,
    LEDGER_NOTE,
    LEDGER_TRACE,
    LEDGER_SCRIPT_LINE,
    LEDGER_POINTERS,
    LEDGER_ATTEMPT,
    LEDGER_BYTES,
    LEDGER_REFUSAL,
    LEDGER_SEARCH,
    LEDGER_PIECE,
    LEDGER_FOLLOWED,
    LEDGER_KINDS,
};

struct ledger_head {
    uint8_t kind;
    uint8_t tag; /* the handle type, unless the record says otherwise */
    uint16_t units;
};

struct ledger_text {
    struct ledger_head head;
    uint32_t length;
    char bytes[];
};

enum {
    TYPE_IS_SIZED = 1 << 0,
    TYPE_IS_COMPLETES = 1 << 1,
    TYPE_IS_CHILDREN_FIRST = 1 << 2,
    TYPE_IS_ONLY_WHEN_CREATED = 1 << 3,
    /* Bits 4 and 5 are skipped, since older ledgers may have them set. */
    TYPE_IS_KNOWN_BY_PARTS = 1 << 6,
    /* The size is that of an address range, or of memory that is counted already. */
    TYPE_IS_VIEW = 1 << 7,
    TYPE_IS_COSTLY = 1 << 8, /* each handle takes so much that a few dozen are too many */
    /* A block of a framework's allocator, which the program has no call to release. */
    TYPE_IS_POOLED = 1 << 9,
    TYPE_IS_KEPT_BY_COMMANDS = 1 << 10,
    TYPE_IS_CACHED = 1 << 11, /* small, and libraries keep one for each shape that they meet */
    /* The handle ends with its pool. If the pool is never destroyed, the pool is the leak. */
    TYPE_IS_ENDS_WITH_PARENT = 1 << 12,
};

/*
 * The numbers of types differ between releases. This record says which type its tag means within
 * one file.
 */
struct ledger_type {
    struct ledger_head head;
    ledger_ref name;
    ledger_ref api;
    ledger_ref released_by;
    uint32_t flags;
};

struct ledger_function {
    struct ledger_head head;
    ledger_ref name;
    ledger_ref api;
    ledger_ref undone_by; /* what releases this function's handles, if not the type's released_by */
};

enum {
    MODULE_IS_RUNTIME = 1 << 0,
    MODULE_IS_PROGRAM = 1 << 1,
    MODULE_IS_LOADER_LAYER = 1 << 2, /* a loader passes calls to its drivers through this module */
    MODULE_MACHINE_SHIFT = 5,        /* the top three bits of the flags are a ledger_machine */
};

/* A virtual machine with a collected heap, whose generated code lies in no module. */
enum ledger_machine {
    MACHINE_NONE,
    MACHINE_JAVA,
    MACHINE_MONO,
    MACHINE_DOTNET,
    MACHINE_NODE,
    MACHINE_COUNT,
};

struct ledger_module {
    struct ledger_head head;
    ledger_ref path;
    uint16_t number; /* the number by which frames refer to this module */
    uint8_t flags;
    uint8_t build_id_size;
    uint32_t loaded_ms;
    uint64_t load_address;
    uint64_t modified_unix_ns; /* identifies a file that has no build-id */
    uint8_t build_id[32];
};

/*
 * A frame is one 64-bit word. The bits from FRAME_SHIFT up hold a module's number. The bits below
 * hold the frame's value: the return address, less the module's load address.
 */
#define FRAME_SHIFT 48
#define FRAME_VALUE_MASK ((UINT64_C(1) << FRAME_SHIFT) - 1)
enum {
    FRAME_NO_MODULE = 0, /* generated code; the value is the address */
    FRAME_LAST_MODULE = 0xffef,
    /*
     * Stands for consecutive frames of an interpreter. The value says how many of them were frames
     * of its evaluation function.
     */
    FRAME_INTERPRETER = 0xfffd,
    FRAME_SCRIPT = 0xfffe,   /* the value is the ref of a ledger_script_line */
    FRAME_BOUNDARY = 0xffff, /* the frames before this one ran inside another intercepted call */
};

enum {
    STACK_AT_EXIT = 1 << 0,
    STACK_IN_PYTHON = 1 << 1,
    STACK_TRUNCATED = 1 << 2,
    STACK_IN_MONO = 1 << 10,
    /* Inside a call to a higher API, whose own handles account for this memory. */
    STACK_BENEATH_LAYER = 1 << 3,
    STACK_BY_LIBUNWIND = 1 << 4,
    /* The call made an in-order queue. Being set later, this is no part of a stack's identity. */
    STACK_MADE_ORDERED_QUEUE = 1 << 5,
    STACK_IN_JAVA = 1 << 11,
    STACK_END_SHIFT = 12, /* the top four bits of the flags are a walk_end */
};

/* Why a stack has no more frames. */
enum walk_end {
    WALK_END_UNKNOWN, /* in older ledgers */
    WALK_END_OUTERMOST,
    WALK_END_DEPTH,
    WALK_END_NO_TABLE,     /* the code has neither an unwind table nor a frame pointer */
    WALK_END_BAD_FRAME,    /* the unwind table leads to what cannot be a caller's frame */
    WALK_END_HARD_RULE,    /* the unwind table has a rule that the unwinder cannot work out */
    WALK_END_SIGNAL_FRAME, /* a signal frame without an unwind table */
};

struct ledger_stack {
    struct ledger_head head;
    ledger_ref function;
    ledger_ref within; /* the intercepted function at the first FRAME_BOUNDARY */
    ledger_ref gauges;
    ledger_ref next;
    ledger_ref self;
    uint32_t hash;
    uint16_t flags;
    uint16_t depth;
    uint64_t frames[]; /* native frames and then script frames, each innermost first */
};

enum {
    POINTER_FRAMES = 3,
    POINTER_REGISTERS = 6, /* x86-64's rbx, rbp and r12 to r15 */
    POINTER_WORDS = 32,
};

/*
 * The registers and stack words of the innermost frames, from when a stack was first seen. With
 * debug information, they tell which object made the call. A value that does not look like an
 * address is written as 0.
 */
struct ledger_pointers {
    struct ledger_head head; /* tag: the number of words */
    ledger_ref stack;
    uint32_t order;
    uint32_t frame_ends[POINTER_FRAMES]; /* in bytes from the stack pointer; 0 if unknown */
    uint64_t stack_pointer;
    uint64_t registers[POINTER_REGISTERS];
    uint64_t words[];
};

enum {
    SCRIPT_IS_ENTRY = 1 << 0, /* the outermost script frame that one native frame of Python's ran */
    SCRIPT_IS_NATIVE = 1 << 1,      /* a Java method that is declared native */
    SCRIPT_IS_OF_PLATFORM = 1 << 2, /* the method's class is one of the JVM's own */
};

struct ledger_script_line {
    struct ledger_head head; /* tag: the SCRIPT_IS_ flags */
    ledger_ref function;
    ledger_ref file;
    uint32_t line;
};

struct ledger_thread {
    struct ledger_head head;
    uint32_t number;
    uint64_t calls;
    ledger_ref next;
    uint32_t reserved[11];
};

struct ledger_sample {
    uint32_t ms;
    uint32_t live;
};

enum ledger_holder_kind {
    HOLDER_NONE,
    HOLDER_GLOBAL, /* `holder` is the variable's address, in the form of a frame */
    HOLDER_HANDLE, /* a higher layer's handle; `holder` is the gauge of its site */
    HOLDER_THREAD, /* `holder` is the thread's id, or 0 for the first thread */
};

/*
 * The count of live handles of one type. Without a stack, the gauge covers the whole process. With
 * a stack, it covers the handles that this stack created, and is called a site.
 */
struct ledger_gauge {
    struct ledger_head head;
    ledger_ref stack;
    ledger_ref next;
    ledger_ref cells;
    uint32_t peak;
    uint32_t peak_ms;
    uint64_t created_at_peak;
    uint32_t stride;
    uint8_t sample_count;
    uint8_t lock;
    /*
     * For a site: the latest search of memory found found_held of its handles and missed
     * found_lost. holder_kind and holder say what holds one of those that were found.
     */
    uint8_t holder_kind;
    /*
     * How many times in a row a thread has had to take other threads' credit, without raising the
     * peak. It is counted only if the gauge has several threads.
     */
    uint8_t crowding;
    uint64_t holder;
    uint32_t found_held;
    uint32_t found_lost;
    ledger_ref exit_release; /* the stack that last ended one of a site's handles during exit */
    ledger_ref bytes;        /* the ledger_bytes of a sized type; 0 in older ledgers */
    struct ledger_sample samples[LEDGER_SAMPLES];
};

struct ledger_range {
    uint32_t low;
    uint32_t high;
};

/* The whole record of a gauge. Older ledgers have only its first member. */
struct ledger_long_gauge {
    struct ledger_gauge gauge;
    /*
     * The process's activity at a site's first peak and at its latest. They are not kept for a type
     * that completes.
     */
    struct ledger_activity at_first;
    struct ledger_activity at_peak;
    ledger_ref next_alike;        /* the next gauge in the list of all sites, or of all types */
    uint32_t searched_at;         /* a site's live count at the latest search in mid-run */
    struct ledger_range interval; /* the extremes of the live count since the last sample */
    /* The extremes of the live count between each sample and the one before it. */
    struct ledger_range ranges[LEDGER_SAMPLES];
};

struct ledger_share {
    uint64_t bytes;
    uint32_t count;
    uint32_t number; /* the number of the peak, or of the wait, that this amount belongs to */
};

struct ledger_byte_sample {
    uint64_t live;
    uint64_t low;
    uint64_t high;
};

enum ledger_bytes_role {
    BYTES_OF_MEMORY,
    BYTES_OF_SEGMENTS, /* a pool's blocks, or a higher API's handles, are cut from these bytes */
    BYTES_OF_VIEWS,
};

/* The bytes that go with one gauge. */
struct ledger_bytes {
    struct ledger_head head;
    ledger_ref stack;
    ledger_ref of_type; /* for a site: the ledger_bytes of its whole type */
    ledger_ref next;
    uint8_t role;
    uint8_t is_in_pool; /* the memory belongs to a pool whose blocks are recorded */
    uint16_t reserved;
    uint32_t live_count;
    uint64_t live;
    /* The amount when the bytes were highest. Its number counts how often that peak has risen. */
    struct ledger_share peak;
    struct ledger_share most; /* the amount when the count of handles was highest */
    /*
     * What a site held at the peaks of the process and of its type. If the number in one of these
     * is not that of the latest peak, the site has not changed since, so `live` is its amount at
     * that peak.
     */
    struct ledger_share at_process_peak;
    struct ledger_share at_type_peak;
    /* A site's handles that were released while commands may still have been using them. */
    struct ledger_share backlog;
    struct ledger_share worst_backlog;
    struct ledger_byte_sample interval;
    struct ledger_byte_sample samples[LEDGER_SAMPLES];
};

struct ledger_holding {
    uint64_t bytes;
    uint32_t count;
    ledger_ref gauge;
};

/*
 * Counts the calls from one stack that were refused for lack of memory or resources, and describes
 * the latest of them.
 */
struct ledger_refusal {
    struct ledger_head head;
    ledger_ref stack;
    ledger_ref next;
    int32_t status; /* 0 where the function returns no status */
    uint64_t count;
    uint64_t bytes;
    uint32_t order;
    uint16_t holding_count;
    uint8_t makes_handle; /* whether the call was to make a handle, of the type in the tag */
    uint8_t reserved;
    struct ledger_activity activity;
    struct ledger_memory memory;
    struct ledger_holding holdings[];
};

/*
 * One thread's share of a gauge. A cell's spare credit is `credit` less `taken`, and the gauge's
 * live count is its peak less the spare credit of all its cells.
 */
struct ledger_cell {
    struct ledger_head head;
    ledger_ref gauge;
    /*
     * This and most_spare are the extremes of the spare credit since the cell's last sample. Older
     * ledgers have other things in these two fields.
     */
    int32_t least_spare;
    uint32_t taken; /* how much of the credit other threads have taken */
    int32_t most_spare;
    uint32_t credit;
    uint32_t until_sample;
    /*
     * The stack that last ended a handle with no other history. Its call pattern need not be
     * recorded again.
     */
    ledger_ref usual_release;
    uint64_t created;
    uint64_t ended;
    union {
        struct {
            uint64_t ended_at_exit;
            union {
                uint64_t ended_complete; /* for a type that completes */
                uint64_t bytes_at_exit;  /* for a sized type */
            };
        } site;
        struct {
            uint64_t retained;
            uint64_t released;
        } type;
    };
};

enum {
    HANDLE_ADOPTED = 1 << 0,         /* its create was not seen, so others may hold references */
    HANDLE_LENT = 1 << 1,            /* a query returned it */
    HANDLE_LENT_WHILE_DEAD = 1 << 2, /* a query returned it after the program's last release */
    HANDLE_SHOWN = 1 << 3,           /* a callback will be given it */
    HANDLE_HOLDS_PARENT = 1 << 4,
    HANDLE_SUPERSEDED = 1 << 5, /* its address no longer means this handle */
    HANDLE_AGED = 1 << 6,       /* it was already dead at the last sweep of the index */
    HANDLE_COMPLETE = 1 << 7,
    HANDLE_QUARANTINED = 1 << 8,
    HANDLE_IGNORED = 1 << 9,
    HANDLE_RELEASED_IN_ADVANCE = 1
                                 << 10, /* a callback released it before its create had returned */
    HANDLE_ORPHANED = 1 << 11,          /* it ended with its parent, without a release of its own */
    /*
     * An event on a queue. Its extent.finishes.begun is how many finishes had begun on that queue
     * when the event was created, so any later finish completes it.
     */
    HANDLE_COMPLETES = 1 << 12,
    HANDLE_REFUSED = 1 << 13, /* the driver refused its release because of its children */
    HANDLE_HELD = 1 << 14,    /* the search found its value in memory when the exit began */
    HANDLE_LOST = 1 << 15,
    /* Its value is a small number, which the search cannot look for. */
    HANDLE_UNSEARCHABLE = HANDLE_HELD | HANDLE_LOST,
};

struct ledger_handle {
    struct ledger_head head;
    uint8_t lock;
    uint8_t thread;
    uint16_t flags;
    uint64_t address;
    union {
        uint64_t bytes;
        /*
         * For a type that is known by its parts: a part that the program was given, such as one of
         * a module's kernels.
         */
        uint64_t part;
        struct {
            uint32_t begun;
            uint32_t done;
        } finishes;
    } extent;
    uint32_t count; /* the program's own references; 0 for a dead handle that is remembered */
    uint32_t children;
    ledger_ref parent;
    ledger_ref gauge;
    ledger_ref last_release;
    ledger_ref history;
    ledger_ref next;
    /*
     * The era of resets in which the handle was made, or its number in a backlog. Older ledgers
     * have a time here, which no reader needs.
     */
    uint32_t era;
    uint32_t checkpoint;
    uint32_t operations;
};

static inline int ledger_handle_is_complete(const struct ledger_handle *handle, uint16_t flags,
                                            uint32_t parent_finishes_done)
{
    return (flags & HANDLE_COMPLETE) ||
           ((flags & HANDLE_COMPLETES) && handle->extent.finishes.begun < parent_finishes_done);
}

enum ledger_role {
    ROLE_CREATE,
    ROLE_RETAIN,
    ROLE_RELEASE,
    ROLE_LEND,
    ROLE_NAME, /* the entry's `first` is the ref of a text */
    /* The key is a kernel argument's index, and `first` is the handle that is bound to it. */
    ROLE_ARGUMENT,
    ROLE_REFUSED, /* in a trace: the driver refused the preceding operation */
};

/* What one stack did to one handle. A handle's entries form a tree. */
struct ledger_entry {
    struct ledger_head head; /* tag: the role */
    uint32_t key;            /* a stack, unless the role says otherwise */
    ledger_ref child[2];
    uint32_t count;
    /*
     * `first` and `last` give the positions of this stack's first and latest operations, among all
     * operations on the handle.
     */
    uint32_t first;
    uint32_t last;
    /* The higher of the handle's reference counts before and after the stack's first operation. */
    uint16_t level;
    uint8_t thread;
    uint8_t reserved;
};

struct ledger_step {
    ledger_ref stack;
    uint32_t count;
    uint32_t role;
};

enum {
    PATTERN_BALANCED,
    PATTERN_MISUSED,
};

/*
 * The call pattern of one handle. Balanced patterns show which creates, retains and releases belong
 * together.
 */
struct ledger_pattern {
    struct ledger_head head;
    uint16_t purpose;
    uint16_t step_count;
    struct ledger_step steps[];
};

enum ledger_misuse_kind {
    MISUSE_OVER_RELEASE,
    MISUSE_USE_AFTER_RELEASE,
    MISUSE_LATE_RELEASE,
    MISUSE_EARLY_RELEASE,
    /*
     * A mapping was still open when its memory was freed. There is a record for each pair of
     * freeing stack and mapping stack.
     */
    MISUSE_ABANDONED,
    MISUSE_KINDS,
};

struct ledger_misuse {
    struct ledger_head head;
    uint32_t what;
    ledger_ref stack;
    ledger_ref created;
    ledger_ref last_release;
    ledger_ref pattern; /* the handle's call pattern up to this call */
    ledger_ref next;
    uint32_t order;
    uint64_t count;
    uint32_t doubts_in_flight; /* suspect calls that have not returned: a crash confirms them */
    ledger_ref child_gauge;    /* for an early release: the site of one of the children */
    uint32_t children;
    uint32_t reserved;
    uint64_t bytes; /* the total size of the abandoned mappings */
};

enum {
    ATTEMPT_FAILED = 1 << 0,
    ATTEMPT_WENT_ON = 1 << 1,     /* something was acquired or released afterwards */
    ATTEMPT_CALLED_EXIT = 1 << 2, /* the program called exit, rather than return from main */
};

/*
 * Under --fail-at, one stack of a call that can be made to fail. These records lie in the order in
 * which their stacks were first seen.
 */
struct ledger_attempt {
    struct ledger_head head; /* tag: the flags above */
    ledger_ref stack;
    uint64_t identity; /* a hash of the stack that is the same in every run of one build */
    uint32_t calls;
    /*
     * These two describe what followed the failure. in_flight counts the calls that have not
     * returned. oldest_ended is the earliest stack that made a handle which the failing thread then
     * ended, other than in an exit handler.
     */
    uint32_t in_flight;
    ledger_ref oldest_ended;
    uint32_t reserved;
};

enum ledger_note_kind {
    NOTE_UNMODELLED,      /* text: an entry point */
    NOTE_INTERPRETER,     /* text: an interpreter whose frames cannot be read */
    NOTE_NAMESPACE,       /* text: a library opened with dlmopen */
    NOTE_NO_UNWINDER,     /* only in older ledgers */
    NOTE_UNKNOWN_ABI,     /* text: a library or function whose calls passed unchecked */
    NOTE_SCAN_UNFINISHED, /* text: why */
    NOTE_TOO_MANY_TYPES,  /* text: a name given to refaudit.h */
    NOTE_SCAN_UNSURE,     /* text: why the search could not tell lost from held */
    NOTE_NO_LIBUNWIND,    /* libunwind was needed, and could not be opened */
    NOTE_USM_UNPOOLED,    /* text: the variable that turned off the pools of SYCL's memory */
    NOTE_OUTPUT_UNSEEN,   /* text: a function that wrote its output after it had returned */
};

#define USM_UNPOOLED_VARIABLE "UR_L0_DISABLE_USM_ALLOCATOR"

struct ledger_note {
    struct ledger_head head; /* tag: the note's kind */
    ledger_ref text;
};

struct ledger_trace {
    struct ledger_head head;
    uint8_t role;
    uint8_t reserved;
    uint16_t thread;
    ledger_ref stack;
    uint32_t count;
    uint64_t address;
    uint64_t ns; /* the time since the first call; unique within the file */
};

enum {
    MOST_FOLLOWED = 32,
    FOLLOWED_SLOTS = 0xff, /* a tag, in place of a role: the record lists slots */
    FOLLOWED_CALL = 0xfe,  /* a tag, in place of a role: the record holds a ledger_call */
    SLOT_IS_ON_STACK = 1,  /* a flag that is added to a slot's address */
    /* A second such flag: the slot is in memory whose blocks are not known, so it may be free. */
    SLOT_IS_UNBOUNDED = 2,
    MOST_FOLLOWED_SLOTS = 256,
    SLOT_LEADS = 5,
    CALL_FRAMES = 32,
    CALL_WORDS = 512,
};

/* A word of memory that holds a followed handle's value. */
struct ledger_slot {
    uint64_t address;
    uint64_t block; /* the bounds of the heap block that holds the slot, or 0 */
    uint64_t block_end;
    uint64_t leads[SLOT_LEADS]; /* the addresses of pointers to that block, up to a 0 */
};

/* The calling thread's stack at a retain or release of a followed handle. */
struct ledger_call {
    struct {
        uint64_t return_address; /* 0 after the last frame */
        uint64_t stack_pointer;
    } frames[CALL_FRAMES];
    uint64_t start;             /* the address of the first word */
    uint64_t words[CALL_WORDS]; /* a word that is not an address is written as 0 */
};

/*
 * Written under --explain, which runs the program twice. The first run writes a record for each
 * create. The second follows a few handles: it writes a record for each operation on them, and for
 * each search for the slots that hold their values.
 */
struct ledger_followed {
    struct ledger_head head; /* tag: the role */
    uint32_t order;
    ledger_ref stack;
    /* The ledger_pointers of this call, or 0 if no search came just before the call. */
    ledger_ref pointers;
    /*
     * Identifies the handle in both runs: a hash of the stack that created it, and of how many
     * handles that stack had made before.
     */
    uint64_t birth;
    uint64_t address;
    /*
     * A FOLLOWED_CALL record has a ledger_call here. The second run's other records start with the
     * thread's id. After that, a search has its ledger_slots, up to one whose address is 0 or to
     * the record's end, and an operation has the ref of its FOLLOWED_CALL record, or 0.
     */
    uint64_t words[];
};

enum ledger_search_cause {
    SEARCH_AT_EXIT,
    SEARCH_AT_CHECKPOINT,
    SEARCH_FOR_GROWTH,
    SEARCH_FOR_REFUSAL,
    SEARCH_ON_REQUEST,
};

/* The part of the program's memory that leads to handles, as one search saw it. */
struct ledger_search {
    struct ledger_head head; /* tag: the cause */
    uint32_t ms;
    ledger_ref nodes; /* `nodes` and `links` each refer to the first ledger_piece of an array */
    ledger_ref links;
    /* Whether the search went on until no root was left, and recorded all that it chose. */
    uint32_t saw_every_slot;
};

/*
 * A part of an array that may be too long for one record. Each piece lies later in the file than
 * the one before it.
 */
struct ledger_piece {
    struct ledger_head head;
    ledger_ref next;
    uint64_t size;
    uint64_t words[];
};

/*
 * The comment on each kind says what a node's `detail` holds. An address in a module is written in
 * the form of a frame.
 */
enum ledger_node_kind {
    NODE_HANDLE,     /* the site's gauge; `size` is how many handles the node stands for */
    NODE_BLOCK,      /* the block's first word, if it points into a module like a vtable pointer */
    NODE_LOST_BLOCK, /* the same as for NODE_BLOCK */
    NODE_STRETCH,    /* nothing; the node is memory whose blocks are not known */
    NODE_GLOBALS,    /* the node's own address */
    NODE_THREAD,     /* the id of the thread whose stack or storage this is; 0 for the first */
    NODE_FRAME,      /* the return address; frames lie within a thread's node, innermost first */
    NODE_UPPER,      /* the gauge of the higher layer's handle that this block is */
};

enum {
    NODE_IS_IN_CYCLE = 1 << 0, /* a handle that is lost in a cycle of a script's objects */
};

struct ledger_node {
    uint64_t address;
    uint64_t detail;
    uint32_t size;
    ledger_ref script_path; /* a text: how a script's objects hold this handle */
    uint32_t slots;         /* how many slots were seen to hold this handle */
    uint8_t kind;
    uint8_t flags;
    uint16_t reserved;
};

enum {
    /* A handle has leaked references if it has this many more of them than slots that hold it. */
    SPARE_REFERENCES = 16,
    /* At most this many of one handle's slots are sure to be among the links. */
    MOST_SLOTS_KEPT = 8,
};

/* A word of one node that points into another node, or that holds a handle. */
struct ledger_link {
    uint64_t slot;
    uint64_t value;
};

_Static_assert(sizeof(struct ledger_handle) == 64, "a handle fills one cache line");
_Static_assert(sizeof(struct ledger_cell) == 64, "a cell fills one cache line");
_Static_assert(sizeof(struct ledger_entry) == LEDGER_UNIT, "released layout");
_Static_assert(sizeof(struct ledger_stack) == LEDGER_UNIT, "released layout");
_Static_assert(sizeof(struct ledger_gauge) == 320, "released layout");
_Static_assert(sizeof(struct ledger_misuse) == 64, "released layout");
_Static_assert(sizeof(struct ledger_attempt) == LEDGER_UNIT, "released layout");
