//! Memory and dispatches on one Vulkan device, with a limit on each wait.
//!
//! Nothing is destroyed. The gate's process ends right after it, and destroying what a hung queue still uses could
//! hang or crash in place of the report.

use std::time::Duration;

use ash::vk;

use super::driver::{Adapter, Driver, Failed, failed};

const WAIT: Duration = Duration::from_secs(20);
/// Room for any probe's arguments, and the least that a device may offer.
const ARGUMENT_BYTES: usize = 128;

pub struct Compute {
    device: ash::Device,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    layout: vk::PipelineLayout,
    memory: vk::PhysicalDeviceMemoryProperties,
}

/// A buffer that both the host and shaders reach.
pub struct Shared {
    pub address: u64,
    start: *mut u8,
    size: usize,
}

impl Shared {
    /// No dispatch runs meanwhile, since each one is waited for.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping has that size, is never undone, and only this value knows it.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.size) }
    }
}

impl Compute {
    /// Opens an adapter that lacks nothing.
    pub fn open(Driver { instance, .. }: &Driver, adapter: &Adapter) -> Result<Self, Failed> {
        // SAFETY: every handle is live and this device's, and each description outlives its call.
        unsafe {
            let families = instance.get_physical_device_queue_family_properties(adapter.handle);
            let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
            let family = family.ok_or(absent("the search for a compute queue"))? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
            let mut features = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
            let description = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let device =
                instance.create_device(adapter.handle, &description, None).map_err(failed("vkCreateDevice"))?;

            let reusable = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
            let pool = vk::CommandPoolCreateInfo::default().flags(reusable).queue_family_index(family);
            let pool = device.create_command_pool(&pool, None).map_err(failed("vkCreateCommandPool"))?;
            let one = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let arguments = [vk::PushConstantRange {
                stage_flags: vk::ShaderStageFlags::COMPUTE,
                offset: 0,
                size: ARGUMENT_BYTES as u32,
            }];
            let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&arguments);
            Ok(Self {
                queue: device.get_device_queue(family, 0),
                commands: device.allocate_command_buffers(&one).map_err(failed("vkAllocateCommandBuffers"))?[0],
                fence: device.create_fence(&Default::default(), None).map_err(failed("vkCreateFence"))?,
                layout: device.create_pipeline_layout(&layout, None).map_err(failed("vkCreatePipelineLayout"))?,
                memory: instance.get_physical_device_memory_properties(adapter.handle),
                device,
            })
        }
    }

    /// A buffer in the card's own memory, if the host can reach that.
    pub fn allocate(&self, size: usize) -> Result<Shared, Failed> {
        type Kind = vk::MemoryPropertyFlags;
        let device = &self.device;
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        // Vulkan has no empty buffers.
        let description = vk::BufferCreateInfo::default().size(size.max(4) as u64).usage(usage);
        // SAFETY: as in `open`; the memory has the size and a type that the buffer asks for.
        unsafe {
            let buffer = device.create_buffer(&description, None).map_err(failed("vkCreateBuffer"))?;
            let needs = device.get_buffer_memory_requirements(buffer);
            let first = |wanted: Kind| {
                let fits = |&(index, kind): &(u32, &vk::MemoryType)| {
                    needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(wanted)
                };
                (0..).zip(self.memory.memory_types_as_slice()).find(fits).map(|(index, _)| index)
            };
            let visible = Kind::HOST_VISIBLE | Kind::HOST_COHERENT;
            let kind = first(visible | Kind::DEVICE_LOCAL).or_else(|| first(visible));
            let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
            let allocation = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(kind.ok_or(absent("the search for memory that the host can reach"))?)
                .push_next(&mut flags);
            let memory = device.allocate_memory(&allocation, None).map_err(failed("vkAllocateMemory"))?;
            device.bind_buffer_memory(buffer, memory, 0).map_err(failed("vkBindBufferMemory"))?;
            let start =
                device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).map_err(failed("vkMapMemory"))?;
            let address = device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer));
            Ok(Shared { address, start: start.cast(), size })
        }
    }

    /// The pipeline of a shader's `main`.
    pub fn pipeline(&self, spirv: &[u32]) -> Result<vk::Pipeline, Failed> {
        // SAFETY: as in `open`. The code is the dist's own.
        unsafe {
            let module = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module.map_err(failed("vkCreateShaderModule"))?)
                .name(c"main");
            let description = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout)];
            let pipelines = self.device.create_compute_pipelines(vk::PipelineCache::null(), &description, None);
            Ok(pipelines.map_err(|(_, code)| Failed { call: "vkCreateComputePipelines", code })?[0])
        }
    }

    /// Runs a pipeline, and waits until the host can read what it wrote.
    pub fn dispatch(&self, pipeline: vk::Pipeline, [x, y, z]: [u32; 3], arguments: &[u8]) -> Result<(), Failed> {
        let Self { ref device, queue, commands, fence, layout, .. } = *self;
        let mut constants = [0; ARGUMENT_BYTES];
        constants[..arguments.len()].copy_from_slice(arguments);
        let written = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE);
        let (shader, host) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        // SAFETY: as in `open`. The last dispatch has ended, or else the gate has.
        unsafe {
            device.begin_command_buffer(commands, &Default::default()).map_err(failed("vkBeginCommandBuffer"))?;
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_push_constants(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, &constants);
            device.cmd_dispatch(commands, x, y, z);
            device.cmd_pipeline_barrier(commands, shader, host, Default::default(), &[written], &[], &[]);
            device.end_command_buffer(commands).map_err(failed("vkEndCommandBuffer"))?;
            let batch = [commands];
            let submitted = device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&batch)], fence);
            submitted.map_err(failed("vkQueueSubmit"))?;
            device.wait_for_fences(&[fence], true, WAIT.as_nanos() as u64).map_err(failed("vkWaitForFences"))?;
            device.reset_fences(&[fence]).map_err(failed("vkResetFences"))
        }
    }
}

fn absent(call: &'static str) -> Failed {
    Failed { call, code: vk::Result::ERROR_FEATURE_NOT_PRESENT }
}
