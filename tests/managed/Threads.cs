// Threads make and release buffers while the collector keeps stopping them. One loses its buffers.
using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Studio {
    class Threads {
        const string OpenCL = "libOpenCL.so.1";
        [DllImport(OpenCL)] static extern int clGetPlatformIDs(int room, out IntPtr platform, IntPtr count);
        [DllImport(OpenCL)] static extern int clGetDeviceIDs(IntPtr platform, long type, int room, out IntPtr device, IntPtr count);
        [DllImport(OpenCL)] static extern IntPtr clCreateContext(IntPtr properties, int count, ref IntPtr device, IntPtr notify, IntPtr data, IntPtr status);
        [DllImport(OpenCL)] static extern IntPtr clCreateBuffer(IntPtr context, long flags, long size, IntPtr host, IntPtr status);
        [DllImport(OpenCL)] static extern int clReleaseMemObject(IntPtr buffer);
        [DllImport(OpenCL)] static extern int clReleaseContext(IntPtr context);
        static IntPtr context, none = IntPtr.Zero;

        class Worker {
            public static void Tidy() {
                for (int i = 0; i < 2000; i++)
                    clReleaseMemObject(clCreateBuffer(context, 1, 64, none, none));
            }

            public static void Careless() {
                for (int i = 0; i < 2000; i++)
                    clCreateBuffer(context, 1, 64, none, none); // <- fault
            }
        }

        static void Main() {
            IntPtr platform, device;
            clGetPlatformIDs(1, out platform, none);
            clGetDeviceIDs(platform, 0xffffffff, 1, out device, none);
            context = clCreateContext(none, 1, ref device, none, none, none);
            Thread[] threads = {new Thread(Worker.Tidy), new Thread(Worker.Tidy), new Thread(Worker.Careless)};
            foreach (Thread thread in threads)
                thread.Start();
            foreach (Thread thread in threads)
                while (!thread.Join(1))
                    GC.Collect();
            clReleaseContext(context);
            Environment.Exit(0);
        }
    }
}
