// Keeps named series on the device, and updates and sums them.
#include <boost/compute/algorithm/copy.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <boost/compute/functional/math.hpp>
#include <map>

namespace compute = boost::compute;

class Series
{
  public:
    Series(const std::vector<float> &host, compute::command_queue queue)
        : queue(queue), values(host.size(), queue.get_context())
    {
        compute::copy(host.begin(), host.end(), values.begin(), queue);
    }

    void rectify()
    {
        compute::transform(values.begin(), values.end(), values.begin(), compute::fabs<float>(),
                           queue);
    }

    float sum()
    {
        float result = 0;
        compute::reduce(values.begin(), values.end(), &result, queue);
        return result;
    }

    compute::event save(std::vector<float> &host)
    {
        return compute::copy_async(values.begin(), values.end(), host.begin(), queue).get_event();
    }

  private:
    compute::command_queue queue;
    compute::vector<float> values;
};

int main()
{
    compute::device device = compute::system::default_device();
    compute::context context(device);
    compute::command_queue queue(context, device);
    std::vector<float> input(64, -1), saved(64);
    std::map<int, std::shared_ptr<Series>> recent;
    compute::wait_list saves;
    float sum = 0;
    for (int day = 0; day < 12; day++) {
        auto series = std::make_shared<Series>(input, queue);
        series->rectify();
        sum += series->sum();
        saves.insert(series->save(saved));
        recent[day % 3] = series;
    }
    saves.wait();
    return sum != 12 * 64;
}
