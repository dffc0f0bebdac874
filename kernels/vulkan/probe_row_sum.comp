#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#include "probe.glsl"

layout(push_constant) uniform Arguments { Outputs results; Inputs rows; uint columns; uint pitch; };

// A driver may use any subgroup size, need not fill a subgroup, and may deal threads to subgroups in any order. So
// there is room for subgroups of one thread, and the driver says how many there are.
shared float subgroup_sums[THREADS];

// One work-group sums one row.
void main() {
    const uint row = gl_WorkGroupID.x;
    float sum = 0;
    for (uint column = gl_LocalInvocationIndex; column < columns; column += THREADS)
        sum += rows.at[row * pitch + column];
    sum = subgroupAdd(sum);
    if (subgroupElect())
        subgroup_sums[gl_SubgroupID] = sum;
    barrier();

    if (gl_LocalInvocationIndex == 0) {
        float total = 0;
        for (uint subgroup = 0; subgroup < gl_NumSubgroups; subgroup++)
            total += subgroup_sums[subgroup];
        results.at[row] = total;
    }
}
