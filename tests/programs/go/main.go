// Makes buffers in several ways. usage: buffers leak|repaired|unclosed|panic
package main

/*
#cgo LDFLAGS: -lOpenCL
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

void call_back(void);
void call_from_thread(void);
cl_mem create_after_callback(cl_context context);
*/
import "C"

import (
	"os"
	"runtime"
	"sync"
	"unsafe"

	"example.com/cl"
)

func finish(buffer unsafe.Pointer) {
	if os.Args[1] == "repaired" || os.Args[1] == "unclosed" {
		cl.Release(buffer)
	}
}

func direct() {
	context := C.cl_context(cl.Context())
	buffer := C.clCreateBuffer(context, C.CL_MEM_READ_WRITE, 64, nil, nil) // <- direct
	finish(unsafe.Pointer(buffer))
}

// The C frames beneath these two are the same in every word.
func first() {
	finish(cl.NewBuffer()) // <- first
}

func second() {
	finish(cl.NewBuffer()) // <- second
}

// Small enough for the compiler to put it in its caller.
func inlined() unsafe.Pointer {
	return cl.NewBuffer() // <- inlined
}

// Go moves a stack to make it larger.
func deepen(levels int) byte {
	var filler [512]byte
	filler[levels] = 1
	if levels > 0 {
		return deepen(levels-1) + filler[levels/2]
	}
	return 0
}

func worker(group *sync.WaitGroup) {
	defer group.Done()
	runtime.LockOSThread()
	for i := 0; i < 25; i++ {
		finish(cl.NewBuffer()) // <- worker
		deepen(8 * i)
		if i%10 == 9 {
			runtime.GC() // which moves it again, to make it smaller
		}
	}
}

//export moveStack
func moveStack() { deepen(400) }

func afterMove(group *sync.WaitGroup) {
	defer group.Done()
	finish(unsafe.Pointer(C.create_after_callback(C.cl_context(cl.Context())))) // <- moved
}

//export calledBack
func calledBack() {
	deepen(400)
	finish(cl.NewBuffer()) // <- callback
}

//export calledFromThread
func calledFromThread() {
	finish(cl.NewBuffer()) // <- thread
}

func main() {
	for i := 0; i < 500; i++ {
		direct()
	}
	for i := 0; i < 60; i++ {
		first()
		if i%2 == 0 {
			second()
		}
	}
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(2)
		go worker(&group)
		go afterMove(&group)
	}
	group.Wait()
	for i := 0; i < 20; i++ {
		finish(inlined()) // <- inlines
		C.call_back()     // <- calls back
		C.call_from_thread()
	}
	if os.Args[1] == "panic" {
		panic("on purpose")
	}
	if os.Args[1] != "unclosed" {
		cl.Close()
	}
	os.Stdout.WriteString("done\n")
}
