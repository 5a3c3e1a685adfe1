// Reconstructs the slices of a CT scan by iterated back projection, with opencl.hpp.
#include "../source/common.h"
#include <CL/opencl.hpp>
#include <functional>
#include <list>
#include <memory>
#include <unordered_map>

namespace ct
{

const char *const kSource = R"(
kernel void back_project(global const float *projection, global float *slice, float weight) {
    slice[get_global_id(0)] += weight * projection[get_global_id(0)];
})";

class Scanner
{
  public:
    explicit Scanner(const cl::Context &context) : context_(context)
    {
        flatField_ = Expose(1.0f); // <- owner_scanner
    }

    cl::Buffer Expose(float dose) const
    {
        std::vector<float> counts(BYTES / sizeof(float), dose);
        return cl::Buffer(context_, CL_MEM_COPY_HOST_PTR, BYTES, counts.data());
    }

    cl::Buffer FlatField() const
    {
        return flatField_;
    }

  private:
    const cl::Context &context_;
    cl::Buffer flatField_;
};

class BackProjector
{
  public:
    void Prepare(const cl::CommandQueue &queue, const cl::Program &program)
    {
        queue_ = queue;     // <- owner_projector
        program_ = program; // <- owner_projector
    }

    cl::Event Add(cl::Buffer projection, cl::Buffer slice, float weight)
    {
        cl::KernelFunctor<cl::Buffer, cl::Buffer, float> project(program_, "back_project");
        cl::EnqueueArgs range(queue_, cl::NDRange(BYTES / sizeof(float)));
        return project(range, projection, slice, weight);
    }

  private:
    cl::CommandQueue queue_;
    cl::Program program_;
};

struct ExportJob {
    cl::Buffer slice;
    cl::Event finished;
};

struct Study {
    std::unordered_map<int, cl::Buffer> sinogram;
    std::list<std::function<void()>> progressChecks;
};

// Dialogs can ask for the study until the process ends, so it has no destructor.
Study &CurrentStudy()
{
    static Study *study = new Study;
    return *study;
}

void Export(const cl::CommandQueue &queue, ExportJob *job, bool isInRegion)
{
    if (!isInRegion) {
        if (!fault("branch_outside"))
            delete job;
        return;
    }
    std::vector<char> voxels(BYTES);
    job->finished.wait();
    queue.enqueueReadBuffer(job->slice, CL_TRUE, 0, BYTES, voxels.data());
    delete job;
}

void Calibrate(const Scanner &scanner, BackProjector &projector, const cl::Buffer &slice)
{
    auto flat = std::make_unique<cl::Buffer>(scanner.FlatField()); // <- smart_flat
    projector.Add(*flat, slice, -1.0f).wait();
    if (fault("smart_flat"))
        flat.release();
}

void Reconstruct(const cl::CommandQueue &queue, Scanner &scanner, BackProjector &projector, int z)
{
    Study &study = CurrentStudy();
    auto slice = std::make_unique<cl::Buffer>(scanner.Expose(0.0f)); // <- smart_slice
    Calibrate(scanner, projector, *slice);
    cl::Event last;
    for (int angle = 0; angle < 180; angle += 45) {
        if (study.sinogram.count(angle) == 0) {
            cl::Buffer projection = scanner.Expose(angle / 180.0f);
            study.sinogram.emplace(angle, projection); // <- container_sinogram
        }
        last = projector.Add(study.sinogram.at(angle), *slice, 0.25f);
    }
    auto waitForSlice = std::bind(&cl::Event::wait, last); // <- container_progress
    study.progressChecks.push_back(std::move(waitForSlice));

    auto *job = new ExportJob;
    job->slice = *slice;  // <- branch_outside
    job->finished = last; // <- branch_outside
    Export(queue, job, z >= 1 && z < 7);
    if (fault("smart_slice"))
        slice.release();
}

} // namespace ct

int main()
{
    cl::Device device(first_device());
    cl::Context context(device);
    cl::CommandQueue queue(context, device);
    cl::Program program(context, ct::kSource, true);
    auto *scanner = new ct::Scanner(context);
    auto *projector = new ct::BackProjector;
    projector->Prepare(queue, program);

    for (int z = 0; z < 8; ++z)
        ct::Reconstruct(queue, *scanner, *projector, z);

    ct::Study &study = ct::CurrentStudy();
    for (const auto &waitForSlice : study.progressChecks)
        waitForSlice();
    queue.finish();
    if (!fault("container_progress"))
        study.progressChecks.clear();
    if (!fault("container_sinogram"))
        study.sinogram.clear();
    if (!fault("owner_projector"))
        delete projector;
    if (!fault("owner_scanner"))
        delete scanner;
}
