// Makes a buffer for each frame, and loses it unless the first argument is "fixed".
using System;
using System.Runtime.InteropServices;

class Frames {
    const string OpenCL = "libOpenCL.so.1";
    [DllImport(OpenCL)] static extern int clGetPlatformIDs(int room, out IntPtr platform, IntPtr count);
    [DllImport(OpenCL)] static extern int clGetDeviceIDs(IntPtr platform, long type, int room, out IntPtr device, IntPtr count);
    [DllImport(OpenCL)] static extern IntPtr clCreateContext(IntPtr properties, int count, ref IntPtr device, IntPtr notify, IntPtr data, IntPtr status);
    [DllImport(OpenCL)] static extern IntPtr clCreateBuffer(IntPtr context, long flags, long size, IntPtr host, IntPtr status);
    [DllImport(OpenCL)] static extern int clReleaseMemObject(IntPtr buffer);
    [DllImport(OpenCL)] static extern int clReleaseContext(IntPtr context);

    static void Draw(IntPtr context, bool releases) {
        IntPtr buffer = clCreateBuffer(context, 1, 64, IntPtr.Zero, IntPtr.Zero); // <- fault
        if (releases)
            clReleaseMemObject(buffer);
    }

    static void Main(string[] arguments) {
        IntPtr platform, device, none = IntPtr.Zero;
        clGetPlatformIDs(1, out platform, none);
        clGetDeviceIDs(platform, 0xffffffff, 1, out device, none);
        IntPtr context = clCreateContext(none, 1, ref device, none, none, none);
        for (int left = int.Parse(arguments[1]); left > 0; left--)
            Draw(context, arguments[0] == "fixed");
        clReleaseContext(context);
    }
}
