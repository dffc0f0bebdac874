#include <cuda_fp8.h>
extern "C" __global__ void shade(cudaTextureObject_t in, cudaSurfaceObject_t out, char bias, unsigned short* codes) {
    const int x = threadIdx.x, y = blockIdx.x;
    const float value = tex2D<float>(in, x + 0.75f, y + 0.25f) * 300 + bias;
    surf2Dwrite(value, out, 4 * x, y);
    codes[64 * y + x] = __nv_cvt_float2_to_fp8x2(make_float2(value, -value), __NV_SATFINITE, __NV_E4M3);
}
