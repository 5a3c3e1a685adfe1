// Answers queries on the columns of a table, with each reference in a std::unique_ptr.
#include "common.h"
#include <list>
#include <memory>
#include <thread>
#include <vector>

struct Releaser {
    void operator()(cl_mem buffer) const
    {
        clReleaseMemObject(buffer);
    }

    void operator()(cl_event event) const
    {
        clReleaseEvent(event);
    }
};

using Column = std::unique_ptr<_cl_mem, Releaser>;
using Fence = std::unique_ptr<_cl_event, Releaser>;

static Column share(const Column &column)
{
    check(clRetainMemObject(column.get()));
    return Column(column.get());
}

static Fence share(const Fence &fence)
{
    check(clRetainEvent(fence.get()));
    return Fence(fence.get());
}

struct Cursor {
    Column rows;
    Fence ready;
};

struct Database {
    cl_context context;
    cl_command_queue queue;
    std::vector<Column> columns;
    std::list<Fence> journal;
    std::vector<Cursor *> open_cursors;

    Column new_column() const
    {
        return Column(clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, nullptr, nullptr));
    }

    Fence scan(cl_mem from, cl_mem to) const
    {
        cl_event event;
        check(clEnqueueCopyBuffer(queue, from, to, 0, 0, BYTES, 0, nullptr, &event));
        return Fence(event);
    }
};

static Database database;

static void send_reply(Fence ready, bool has_hung_up)
{
    cl_event raw = ready.release();
    if (has_hung_up && fault("branch_hung_up"))
        return;
    if (!has_hung_up)
        check(clWaitForEvents(1, &raw));
    check(clReleaseEvent(raw));
}

static void open_cursor(const Column &rows, const Fence &ready)
{
    auto cursor = std::make_unique<Cursor>();
    cursor->rows = share(rows);   // <- owner_cursor container_cursors
    cursor->ready = share(ready); // <- owner_cursor container_cursors
    database.open_cursors.push_back(cursor.release());
    if (database.open_cursors.size() > 2) {
        if (!fault("owner_cursor"))
            delete database.open_cursors.front();
        database.open_cursors.erase(database.open_cursors.begin());
    }
}

static void answer(int query)
{
    Column source = share(database.columns[query % 3]); // <- smart_argument
    Column rows = database.new_column();                // <- smart_result
    cl_mem from = fault("smart_argument") ? source.release() : source.get();
    Fence ready = database.scan(from, rows.get());
    Fence for_reply = share(ready); // <- branch_hung_up
    std::thread replier(send_reply, std::move(for_reply), query % 5 == 3);
    if (query % 2)
        open_cursor(rows, ready);
    if (query % 4 == 1) {
        Fence entry = share(ready); // <- smart_journal
        database.journal.push_back(std::move(entry));
    }
    replier.join();
    if (query % 6 == 5) {
        database.columns[query % 3] = share(rows);
        if (fault("smart_result"))
            rows.release();
    }
}

static void truncate_journal()
{
    if (fault("smart_journal"))
        for (Fence &entry : database.journal)
            entry.release();
    database.journal.clear();
}

int main()
{
    cl_device_id device = first_device();
    database.context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    database.queue = clCreateCommandQueueWithProperties(database.context, device, nullptr, nullptr);
    for (int i = 0; i < 3; i++)
        database.columns.push_back(database.new_column());
    auto *index = new Cursor;
    index->rows = share(database.columns[0]); // <- owner_index
    for (int query = 0; query < 18; query++) {
        answer(query);
        if (query % 8 == 7)
            truncate_journal();
    }
    check(clFinish(database.queue));
    truncate_journal();
    if (!fault("container_cursors"))
        for (Cursor *cursor : database.open_cursors)
            delete cursor;
    if (!fault("owner_index"))
        delete index;
    database.columns.clear();
    check(clReleaseCommandQueue(database.queue));
    check(clReleaseContext(database.context));
}
