#version 460
#extension GL_GOOGLE_include_directive : require
#include "probe.glsl"

layout(push_constant) uniform Arguments { Outputs results; Inputs a; Inputs b; uint count; };

void main() {
    const uint i = gl_GlobalInvocationID.x;
    if (i < count)
        results.at[i] = a.at[i] + b.at[i];
}
