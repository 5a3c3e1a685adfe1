"""A shared machine's speed can halve between runs, so the processes to compare take short turns."""
import os
import statistics
import subprocess

WARM_UP = 8


def take_turn(process):
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline().split()[1])


def time_in_turns(runs, generations, turns, cores=None):
    """Maps each name of runs, which gives a command and variables, to the times of its turns."""
    times = {name: [] for name in runs}
    for _ in range(generations):
        processes = {name: subprocess.Popen(
            [str(word) for word in (*(["taskset", "-c", cores] if cores else []), *command)], text=True,
            env={k: str(v) for k, v in {**os.environ, **env}.items() if v is not None},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            for name, (command, env) in runs.items()}
        for turn in range(-WARM_UP, turns):
            for name in sorted(runs, reverse=bool(turn % 2)):
                time = take_turn(processes[name])
                times[name] += [time] * (turn >= 0)
        for process in processes.values():
            process.communicate()
    return times


def with_spread(values, digits=2):
    low, median, high = statistics.quantiles(values)
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def ratios(times, name, base="native"):
    return [time / other for time, other in zip(times[name], times[base])]


def added(times, name, base="native"):
    return [time - other for time, other in zip(times[name], times[base])]
