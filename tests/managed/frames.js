// Makes a buffer for each frame, and loses it unless the first argument is "fixed".
const opencl = require("koffi").load("libOpenCL.so.1");
const getPlatforms = opencl.func("int clGetPlatformIDs(int, _Out_ void **, void *)");
const getDevices = opencl.func("int clGetDeviceIDs(void *, uint64_t, int, _Out_ void **, void *)");
const createContext = opencl.func("void *clCreateContext(void *, int, void **, void *, void *, void *)");
const createBuffer = opencl.func("void *clCreateBuffer(void *, uint64_t, size_t, void *, void *)");
const releaseBuffer = opencl.func("int clReleaseMemObject(void *)");
const releaseContext = opencl.func("int clReleaseContext(void *)");

function draw(context, releases) { // <- fault
    const buffer = createBuffer(context, 1, 64, null, null);
    if (releases)
        releaseBuffer(buffer);
}

const platforms = [null], devices = [null];
getPlatforms(1, platforms, null);
getDevices(platforms[0], 0xffffffff, 1, devices, null);
const context = createContext(null, 1, devices, null, null, null);
for (let left = Number(process.argv[3]); left > 0; left--)
    draw(context, process.argv[2] === "fixed");
releaseContext(context);
