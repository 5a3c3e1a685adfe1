"""Who owns the handles of each planted fault. A fault is named by the `// <- mark` on the line that makes them.

A project's own members count as the program's. The exception is a wrapper's member for the bare handle, such as
`object_` or `m_mem`, which a path may leave out.
"""
from support.path_scores import Truth

STALE_NAMES = ("bound_arguments", "current_layer", "newest_vector", "submitted_job", "submitted_request",
               "attached_monitor", "p_context_", "p_program_")


def owner(members, types="", ring=""):
    return Truth(tuple(members.split()), tuple(types.split()), tuple(ring.split()))


PROJECTS = {
    "opencl_hpp": {
        "program cache": ("cl_program", owner("engine programs")),
        "buffer pool": ("cl_mem", owner("engine free_lists")),
        "frames": ("cl_mem", owner("engine frames picture")),
        "derived stage": ("cl_mem", owner("engine stages scratch")),
        "functor": ("cl_kernel", owner("engine functor kernel_")),
        "launch arguments": ("cl_event", owner("engine launches events_")),
        "cycle": ("cl_mem", owner("staging", "Session Listener", "listeners session")),
        "lost job": ("cl_event", owner("dependencies", "Job")),
    },
    "boost_compute": {
        "program cache": ("cl_program", owner("model programs m_cache m_map")),
        "layer": ("cl_mem", owner("model layers weights m_data m_buffer")),
        "wait list": ("cl_event", owner("model outstanding m_events")),
        "futures": ("cl_event", owner("model copies")),
        "array": ("cl_mem", owner("model histogram m_buffer")),
        "kernels": ("cl_kernel", owner("model kernels")),
        "cycle": ("cl_mem", owner("gradient", "Node", "children parent")),
        "lost request": ("cl_mem", owner("input m_data m_buffer", "Request")),
    },
    "viennacl": {
        "basis": ("cl_mem", owner("solver basis elements_ opencl_handle_")),
        "scalars": ("cl_mem", owner("solver residuals val_ opencl_handle_")),
        "levels": ("cl_mem", owner("solver levels workspace opencl_handle_")),
        "queues": ("cl_command_queue", owner("solver device_state queues_")),
        "program cache": ("cl_kernel", owner("solver device_state programs_ kernels_")),
        "cycle": ("cl_mem", owner("diagonal elements_ opencl_handle_", "System Preconditioner",
                                  "preconditioner system")),
        "lost monitor": ("cl_mem", owner("guess elements_ opencl_handle_", "Monitor")),
        "queue for each request": ("cl_command_queue", owner("contexts_ queues_")),
    },
}
