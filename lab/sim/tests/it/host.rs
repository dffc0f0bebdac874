//! The host's side: reading code objects, device memory, and launches that do not fit.

use std::ptr::NonNull;

use d4r_harness::dist;
use d4r_sim::{Allocation, Arguments, CodeObject, Device, Error, FaultKind, Options};

use crate::fixture::Gpu;

fn probe() -> Vec<u8> {
    std::fs::read(dist("kernels/gfx1201/probe.hsaco")).unwrap()
}

#[test]
fn a_kernel_lists_its_resources_and_arguments() {
    let object = CodeObject::parse(&probe()).unwrap();
    let kernel = object.kernel("probe_row_sum").unwrap();
    assert_eq!((kernel.lds_bytes, kernel.scratch_bytes, kernel.vgpr_spills, kernel.max_threads), (32, 0, 0, 256));
    let layout: Vec<_> = kernel.explicit_arguments().map(|argument| (argument.offset, argument.size)).collect();
    assert_eq!(layout, [(0, 8), (8, 8), (16, 4), (20, 4)]);
    assert!(kernel.vgprs > 0 && kernel.sgprs > 0);
    assert!(matches!(object.kernel("absent"), Err(Error::NoKernel(_))));
}

#[test]
fn other_files_are_refused() {
    let other = CodeObject::read(dist("kernels/gfx1030/probe.hsaco")).unwrap_err();
    assert!(matches!(&other, Error::Target(target) if target == "gfx1030"), "{other}");
    assert!(matches!(CodeObject::read(std::env::current_exe().unwrap()), Err(Error::Malformed(_))));
    assert!(matches!(CodeObject::read("absent.hsaco"), Err(Error::Read(..))));
    assert!(matches!(CodeObject::parse(&probe()[..2000]), Err(Error::Malformed(_))));
}

#[test]
fn a_damaged_object_gives_errors_and_never_a_panic() {
    let objects = [probe(), std::fs::read(dist("kernels/gfx1100/probe.hsaco")).unwrap()];
    let (mut refused, mut faulted, mut random) = (0, 0, fastrand::Rng::with_seed(9));
    for whole in objects.iter().cycle().take(2000) {
        let mut bytes = whole.clone();
        (0..6).for_each(|_| bytes[random.usize(..whole.len())] ^= 1 << random.u8(..8));
        let Ok(object) = CodeObject::parse(&bytes).inspect_err(|_| refused += 1) else { continue };
        let mut gpu = Gpu::new(&object);
        (gpu.options.step_limit, gpu.options.threads) = (2000, 1);
        let data = gpu.words(&[1; 1024]);
        let arguments = Arguments::new().pointer(data).pointer(data).pointer(data).pointer(data);
        for kernel in object.kernels() {
            faulted += usize::from(gpu.launch(&kernel.name, 1, 32, &arguments).is_err());
        }
    }
    assert!(refused > 100 && faulted > 100, "{refused} refused, {faulted} faulted");
}

#[test]
fn memory_knows_its_bounds_and_what_is_initialised() {
    let mut device = Device::new();
    let (first, second) = (device.allocate(10).unwrap(), device.allocate(10).unwrap());
    assert!(second - first > 1 << 20 && first > u32::MAX.into());
    device.write(first + 2, &[1, 2, 3]).unwrap();
    device.copy(second, first + 2, 6).unwrap();
    assert_eq!(device.download(second, 3).unwrap(), [1, 2, 3]);
    assert_eq!(device.first_uninitialised(second, 10).unwrap(), Some(3));
    assert_eq!(device.allocation_at(second + 9), Some(Allocation { address: second, size: 10 }));
    assert!(device.write(first + 8, &[0; 3]).unwrap_err().to_string().contains("3 bytes at offset 8"));
    assert!(device.download(first, usize::MAX).is_err() && device.free(first + 1).is_err());
    assert!(matches!(device.allocate(usize::MAX), Err(Error::OutOfMemory(_))));
    device.free(first).unwrap();
    assert!(device.free(first).is_err() && device.download(first, 1).is_err());
    assert_ne!(device.allocate(10).unwrap(), first);
    assert_eq!(device.allocations().count(), 2);
}

#[test]
fn a_kernel_writes_mapped_host_memory_but_not_freed_or_constant_memory() {
    let (mut gpu, mut host) = (Gpu::new(&CodeObject::parse(&probe()).unwrap()), [0u32; 2]);
    // SAFETY: the array outlives the mapping, and is not touched meanwhile.
    let mapped = unsafe { gpu.device.map_host(NonNull::from(&mut host).cast(), 8) }.unwrap();
    let pattern = |gpu: &Gpu, out| gpu.launch("probe_pattern", 1, 256, &Arguments::new().pointer(out).u32(1).u32(5));
    pattern(&gpu, mapped).unwrap();
    gpu.device.free(mapped).unwrap();
    assert_eq!(host, [5, 0]);
    assert_eq!(pattern(&gpu, mapped).unwrap_err().fault().unwrap().kind, FaultKind::OutOfBounds);
    let variable = gpu.module.object().globals()[0].clone();
    let base = gpu.module.global(&variable.name).unwrap().address - variable.offset;
    assert!(pattern(&gpu, base).unwrap_err().to_string().contains("read-only"));
}

#[test]
fn a_launch_that_does_not_fit_is_refused() {
    let mut gpu = Gpu::new(&CodeObject::parse(&probe()).unwrap());
    let refusal = |gpu: &Gpu, grid, block, bytes: usize, options: Options| {
        let result = gpu.device.launch(&gpu.module, "probe_pattern", grid, block, &[0; 16][..bytes], &options);
        result.unwrap_err().to_string()
    };
    let (one, block, plain) = ([1; 3], [256, 1, 1], Options::default);
    assert!(refusal(&gpu, [1, 0, 1], block, 16, plain()).contains("is empty"));
    assert!(refusal(&gpu, one, [256, 2, 1], 16, plain()).contains("more than its 256 threads"));
    assert!(refusal(&gpu, [1, 70_000, 1], block, 16, plain()).contains("too large"));
    assert!(refusal(&gpu, one, block, 12, plain()).contains("takes 16 bytes of arguments, but got 12"));
    assert!(refusal(&gpu, one, block, 16, Options { dynamic_lds_bytes: 70_000, ..plain() }).contains("LDS"));
    assert!(refusal(&gpu, one, block, 16, Options { only_group: Some([1, 0, 0]), ..plain() }).contains("outside"));
    gpu.device.unload(&gpu.module);
    assert!(refusal(&gpu, one, block, 16, plain()).contains("not loaded"));
}
