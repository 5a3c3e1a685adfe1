module example.com/buffers

go 1.16

require example.com/cl v1.0.0
