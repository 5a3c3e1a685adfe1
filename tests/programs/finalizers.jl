# Frees 100,000 events only in finalizers. With an argument, it is killed before they run.
const opencl = "libOpenCL.so.1"

mutable struct Event
    handle::Ptr{Cvoid}
end

release(event) = ccall((:clReleaseEvent, opencl), Cint, (Ptr{Cvoid},), event.handle)

@noinline function launch(context)
    handle = ccall((:clCreateUserEvent, opencl), Ptr{Cvoid}, (Ptr{Cvoid}, Ptr{Cint}), context, C_NULL) # <- fault
    return finalizer(release, Event(handle))
end

context = ccall((:clCreateContextFromType, opencl), Ptr{Cvoid},
                (Ptr{Cvoid}, UInt64, Ptr{Cvoid}, Ptr{Cvoid}, Ptr{Cint}), C_NULL, 0xffffffff, C_NULL, C_NULL, C_NULL)
const events = Event[]
for _ in 1:100_000
    push!(events, launch(context))
end
ccall((:clReleaseContext, opencl), Cint, (Ptr{Cvoid},), context)
isempty(ARGS) || ccall(:raise, Cint, (Cint,), 9)
