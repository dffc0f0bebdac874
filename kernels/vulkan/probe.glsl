// What the Vulkan twins of kernels/probe share. Buffers are passed by address, so that each shader's push constants are
// the very argument block of its HIP kernel.
#extension GL_EXT_buffer_reference : require

const uint THREADS = 256;
layout(local_size_x = THREADS) in;

layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Inputs { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) writeonly buffer Outputs { float at[]; };
