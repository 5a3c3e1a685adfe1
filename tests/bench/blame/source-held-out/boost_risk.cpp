// Revalues a book of options under market scenarios, with Boost.Compute.
#include "../source/common.h"
#include <algorithm>
#include <boost/compute/core.hpp>
#include <map>
#include <memory>
#include <vector>

namespace compute = boost::compute;

static const char payoff_source[] =
    "kernel void payoff(global const float *spot, global float *value, float strike) {"
    "    value[get_global_id(0)] = fmax(spot[get_global_id(0)] - strike, 0.0f);"
    "}";

struct market {
    compute::command_queue queue;
    std::map<std::string, compute::buffer> paths;

    compute::buffer simulate(const std::string &ticker, float spot)
    {
        auto known = paths.find(ticker);
        if (known != paths.end())
            return known->second;
        compute::buffer fresh(queue.get_context(), BYTES);
        queue.enqueue_fill_buffer(fresh, &spot, sizeof spot, 0, BYTES);
        paths[ticker] = fresh; // <- container_paths
        return fresh;
    }
};

class instrument
{
  public:
    virtual ~instrument() = default;
    virtual compute::event price(compute::command_queue &queue, const compute::buffer &out) = 0;
};

class european_call : public instrument
{
  public:
    european_call(const compute::kernel &payoff, const compute::buffer &spot, float strike)
        : m_payoff(payoff), m_spot(spot), m_strike(strike)
    {
    }

    compute::event price(compute::command_queue &queue, const compute::buffer &out) override
    {
        m_payoff.set_args(m_spot, out, m_strike);
        return queue.enqueue_1d_range_kernel(m_payoff, 0, BYTES / sizeof(float), 0);
    }

  private:
    compute::kernel m_payoff;
    compute::buffer m_spot;
    float m_strike;
};

struct valuation {
    compute::buffer values;
    compute::event priced;
};

struct trade {
    const char *ticker;
    float strike;
    int days_left;
};

static const trade trades[] = {{"OIL", 70, 30}, {"GAS", 3, 0},   {"OIL", 85, 90},
                               {"TIN", 25, 10}, {"TIN", 20, -2}, {"GAS", 4, 60}};

// These last as long as the process, and the end of the trading day empties them.
static market &today = *new market;
static std::vector<compute::event> &audit_trail = *new std::vector<compute::event>;

static std::vector<instrument *> load_book(const compute::kernel &payoff)
{
    std::vector<instrument *> book;
    for (const trade &t : trades) {
        compute::buffer spot = today.simulate(t.ticker, 80);
        instrument *option = new european_call(payoff, spot, t.strike); // <- branch_expired
        if (t.days_left > 0)
            book.push_back(option);
        else if (!fault("branch_expired"))
            delete option;
    }
    return book;
}

static std::unique_ptr<valuation> revalue(instrument &option, const compute::buffer &scratch)
{
    auto result = std::make_unique<valuation>();
    result->values = scratch;                            // <- smart_valuation
    result->priced = option.price(today.queue, scratch); // <- smart_valuation
    audit_trail.push_back(result->priced);               // <- container_audit
    return result;
}

static float first_value(valuation result)
{
    float value;
    compute::wait_list after(result.priced);
    today.queue.enqueue_read_buffer(result.values, 0, sizeof value, &value, after);
    return value;
}

static float run_scenario(const std::vector<instrument *> &book, instrument &hedge)
{
    compute::buffer scratch(today.queue.get_context(), BYTES);
    float total = -first_value({scratch, hedge.price(today.queue, scratch)});
    for (instrument *option : book) {
        auto result = revalue(*option, scratch);
        total += first_value(*result);
        if (fault("smart_valuation"))
            result.release();
    }
    return total;
}

static void shock(const std::string &ticker, float spot)
{
    auto queue = std::make_unique<compute::command_queue>(today.queue); // <- smart_shock
    queue->enqueue_fill_buffer(today.simulate(ticker, spot), &spot, sizeof spot, 0, BYTES);
    queue->finish();
    if (fault("smart_shock"))
        queue.release();
}

int main()
{
    compute::device device(first_device());
    compute::context context(device);
    today.queue = compute::command_queue(context, device); // <- branch_no_loss
    auto program = compute::program::create_with_source(payoff_source, context);
    program.build();
    compute::kernel payoff(program, "payoff");

    std::vector<instrument *> book = load_book(payoff);
    compute::buffer oil = today.simulate("OIL", 80);
    instrument *hedge = new european_call(payoff, oil, 75); // <- owner_hedge
    float worst = 1e9f;
    for (int scenario = 0; scenario < 5; scenario++) {
        shock(scenario % 2 ? "GAS" : "OIL", 60 + 10 * scenario);
        worst = std::min(worst, run_scenario(book, *hedge));
    }

    today.queue.finish();
    for (instrument *option : book)
        delete option;
    if (!fault("owner_hedge"))
        delete hedge;
    if (!fault("container_audit"))
        audit_trail.clear();
    if (!fault("container_paths"))
        today.paths.clear();
    if (worst > 0) {
        puts("no scenario makes a loss");
        if (fault("branch_no_loss"))
            return 0;
    }
    today.queue = compute::command_queue();
}
