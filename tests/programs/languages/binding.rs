// A binding, which the test builds as if it had come from a registry of crates.
use std::ffi::c_void;
use std::ptr::{null, null_mut};

pub type Handle = *mut c_void;

#[link(name = "OpenCL")]
extern "C" {
    fn clGetPlatformIDs(room: u32, list: *mut Handle, count: *mut u32) -> i32;
    fn clGetDeviceIDs(of: Handle, kind: u64, room: u32, list: *mut Handle, count: *mut u32) -> i32;
    fn clCreateContext(a: *const isize, n: u32, list: *const Handle, b: Handle, c: Handle, d: *mut i32) -> Handle;
    fn clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle, status: *mut i32) -> Handle;
    pub fn clReleaseContext(context: Handle) -> i32;
    fn clReleaseMemObject(buffer: Handle) -> i32;
}

pub fn open_context() -> Handle {
    let (mut platform, mut device) = (null_mut(), null_mut());
    unsafe {
        clGetPlatformIDs(1, &mut platform, null_mut());
        clGetDeviceIDs(platform, 0xffffffff, 1, &mut device, null_mut());
        clCreateContext(null(), 1, &device, null_mut(), null_mut(), null_mut())
    }
}

pub struct Buffer(Handle);

impl Buffer {
    pub fn new(context: Handle) -> Buffer {
        Buffer(unsafe { clCreateBuffer(context, 1, 4096, null_mut(), null_mut()) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        unsafe { clReleaseMemObject(self.0) };
    }
}
