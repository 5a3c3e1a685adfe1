// Steps the rigid bodies of a game level, with the engine's own counted handles.
#include "../source/common.h"
#include <utility>
#include <vector>

template <typename T, cl_int (*AddRef)(T), cl_int (*Unref)(T)> class TRef
{
  public:
    TRef() = default;
    TRef(const TRef &Other) : Raw(Other.Raw)
    {
        if (Raw)
            check(AddRef(Raw));
    }
    TRef(TRef &&Other) noexcept : Raw(Other.Release())
    {
    }
    ~TRef()
    {
        if (Raw)
            check(Unref(Raw));
    }
    TRef &operator=(TRef Other) noexcept
    {
        std::swap(Raw, Other.Raw);
        return *this;
    }
    static TRef Adopt(T Created)
    {
        TRef Result;
        Result.Raw = Created;
        return Result;
    }
    T Release()
    {
        return std::exchange(Raw, nullptr);
    }
    operator T() const
    {
        return Raw;
    }

  private:
    T Raw = nullptr;
};

using FContext = TRef<cl_context, clRetainContext, clReleaseContext>;
using FQueue = TRef<cl_command_queue, clRetainCommandQueue, clReleaseCommandQueue>;
using FBuffer = TRef<cl_mem, clRetainMemObject, clReleaseMemObject>;
using FFence = TRef<cl_event, clRetainEvent, clReleaseEvent>;

struct FBody {
    FBuffer Hull, State;
    int Health;
};

struct FJoint {
    FBuffer First, Second;
};

struct FWorld {
    FContext Context;
    FQueue Queue;
    std::vector<FBody *> Bodies;
    std::vector<FBuffer> Replay;
    std::vector<FFence> FrameFences;

    FBuffer Allocate() const
    {
        return FBuffer::Adopt(clCreateBuffer(Context, CL_MEM_READ_WRITE, BYTES, nullptr, nullptr));
    }

    FFence Copy(FBuffer From, FBuffer To) const
    {
        cl_event Done;
        check(clEnqueueCopyBuffer(Queue, From, To, 0, 0, BYTES, 0, nullptr, &Done));
        return FFence::Adopt(Done);
    }

    void Spawn(const FBuffer &Hull, int Health)
    {
        FBody *Body = new FBody{{}, {}, Health};
        Body->Hull = Hull;
        Body->State = Allocate();
        Bodies.push_back(Body);
    }

    void Tick(int Frame)
    {
        FFence Last;
        for (auto It = Bodies.begin(); It != Bodies.end();) {
            FBody *Body = *It;
            Last = Copy(Body->Hull, Body->State); // <- smart_fence
            if (--Body->Health > 0) {
                ++It;
                continue;
            }
            It = Bodies.erase(It);
            if (!fault("branch_destroyed"))
                delete Body;
        }
        if (Frame % 3 == 0)
            Replay.push_back(Bodies.back()->State); // <- container_replay
        FrameFences.push_back(Last);                // <- container_fences
        if (fault("smart_fence"))
            Last.Release();
    }
};

struct FDebugView {
    FQueue Queue;
    FBuffer Selected;
};

static FWorld *GWorld;

static bool Raycast(const FBody &Body)
{
    FBuffer Hull = Body.Hull; // <- smart_raycast
    cl_mem Mesh = fault("smart_raycast") ? Hull.Release() : static_cast<cl_mem>(Hull);
    float Distance;
    check(clEnqueueReadBuffer(GWorld->Queue, Mesh, CL_TRUE, 0, 4, &Distance, 0, nullptr, nullptr));
    return Distance < 1;
}

int main()
{
    cl_device_id Device = first_device();
    auto Context = FContext::Adopt(clCreateContext(nullptr, 1, &Device, nullptr, nullptr, nullptr));
    auto Queue = FQueue::Adopt(clCreateCommandQueueWithProperties(Context, Device, {}, nullptr));
    GWorld = new FWorld{Context, Queue, {}, {}, {}};
    FBuffer Crate = GWorld->Allocate(), Barrel = GWorld->Allocate();
    GWorld->Spawn(Crate, 100);
    GWorld->Spawn(Barrel, 100);
    auto *Hinge = new FJoint;
    Hinge->First = GWorld->Bodies[0]->State;  // <- owner_hinge
    Hinge->Second = GWorld->Bodies[1]->State; // <- owner_hinge
    auto *View = new FDebugView;
    View->Queue = Queue; // <- owner_view

    for (int Frame = 0; Frame < 18; ++Frame) {
        if (Frame % 2 == 0)
            GWorld->Spawn(Frame % 4 ? Crate : Barrel, 3 + Frame % 5); // <- branch_destroyed
        GWorld->Copy(Hinge->First, Hinge->Second);
        GWorld->Tick(Frame);
        if (Frame % 4 == 1) {
            Raycast(*GWorld->Bodies.back());
            View->Selected = GWorld->Bodies.back()->State; // <- owner_view
        }
    }

    check(clFinish(Queue));
    if (!fault("owner_view"))
        delete View;
    if (!fault("owner_hinge"))
        delete Hinge;
    for (FBody *Body : GWorld->Bodies)
        delete Body;
    // The world outlives its levels, so it is emptied and not destroyed.
    GWorld->Bodies.clear();
    if (!fault("container_replay"))
        GWorld->Replay.clear();
    if (!fault("container_fences"))
        GWorld->FrameFences.clear();
    GWorld->Queue = {};
    GWorld->Context = {};
}
