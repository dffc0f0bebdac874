//! The owning handles over the stand-in HIP, which runs the dist's probe kernels in the simulator.

use std::fs;
use std::time::Duration;

use d4r_harness::{Process, dist};
use d4r_hip::library::Library;
use d4r_hip::{Error, Event, Geometry, Memory, Module, Runtime, Stream, root_from_env};

fn load() -> Runtime {
    let runtime = Runtime::load(&root_from_env().unwrap()).unwrap();
    runtime.select(&runtime.dlss_device().unwrap()).unwrap();
    runtime
}

fn probe() -> Vec<u8> {
    fs::read(dist("kernels/gfx1201/probe.hsaco")).unwrap()
}

fn live_handles(runtime: &Runtime) -> usize {
    let library = Library::load(runtime.path()).unwrap();
    // SAFETY: that is the function's type.
    unsafe { library.function::<extern "C" fn() -> usize>("standin_live_handles") }.unwrap()()
}

fn assert_pattern(memory: &Memory, count: u32, seed: u32) {
    let mut bytes = vec![0; 4 * count as usize];
    memory.read(0, &mut bytes).unwrap();
    let mixed = (0..count).map(|i| i.wrapping_mul(0x9E37_79B1).wrapping_add(seed));
    assert_eq!(bytes, mixed.flat_map(|m| (m ^ m >> 15).to_le_bytes()).collect::<Vec<_>>());
}

#[test]
fn a_kernel_outlives_its_module_and_nothing_outlives_its_owner() {
    Process::with_hip("gfx1036,gfx1201").run(|| {
        let runtime = load();
        let module = Module::load(&runtime, probe()).unwrap();
        assert!(module.kernel("absent").unwrap().is_none() && module.global("absent").unwrap().is_none());
        let kernel = module.kernel("probe_pattern").unwrap().unwrap();
        drop(module);

        let (memory, stream) = (Memory::new(&runtime, 1200).unwrap(), Stream::non_blocking(&runtime).unwrap());
        let [start, end] = [(); 2].map(|()| Event::new(&runtime).unwrap());
        let (mut address, mut count, mut seed) = (memory.address(), 300u32, 7u32);
        let geometry = Geometry::new([2, 1, 1], [256, 1, 1]);
        start.record(&stream).unwrap();
        let arguments = [&address.0.to_le_bytes()[..], &count.to_le_bytes(), &9u32.to_le_bytes()].concat();
        // SAFETY: the kernel writes `count` words.
        unsafe { kernel.launch(geometry, &stream, &arguments) }.unwrap();
        end.record(&stream).unwrap();
        assert!(end.since(&start).unwrap() > Duration::ZERO);
        assert_pattern(&memory, count, 9);

        let mut parameters = [(&raw mut address).cast(), (&raw mut count).cast(), (&raw mut seed).cast()];
        // SAFETY: as above, with a pointer to each argument.
        unsafe { kernel.launch_raw(geometry, stream.as_raw(), parameters.as_mut_ptr(), std::ptr::null_mut()) }.unwrap();
        stream.synchronize().unwrap();
        assert_pattern(&memory, count, seed);

        assert_eq!(live_handles(&runtime), 5);
        drop((kernel, memory, stream, start, end));
        assert_eq!(live_handles(&runtime), 0);
    });
}

#[test]
fn a_copy_stays_inside_its_allocation() {
    Process::with_hip("gfx1201").run(|| {
        let (memory, mut bytes) = (Memory::new(&load(), 8).unwrap(), [0; 2]);
        memory.write(5, &[1, 2, 3]).unwrap();
        memory.read(6, &mut bytes).unwrap();
        assert_eq!(bytes, [2, 3]);
        assert!(matches!(memory.write(6, &[0; 3]), Err(Error::Range { offset: 6, bytes: 3, size: 8 })));
        assert!(matches!(memory.read(usize::MAX, &mut bytes), Err(Error::Range { .. })));
    });
}

#[test]
fn a_cut_off_code_object_never_reaches_hip() {
    Process::with_hip("gfx1201").run(|| {
        let (runtime, image) = (load(), probe());
        for length in [0, 63, 64, image.len() / 2, image.len() - 1] {
            assert!(matches!(Module::load(&runtime, image[..length].into()), Err(Error::Image(_))), "{length}");
        }
    });
}

/// The stand-in must punish a missing wait, or the tests over it would prove no order.
#[test]
fn the_stand_in_orders_streams_only_as_hip_promises() {
    Process::with_hip("gfx1201").run(|| {
        let runtime = load();
        let kernel = Module::load(&runtime, probe()).unwrap().kernel("probe_pattern").unwrap().unwrap();
        let memory = Memory::new(&runtime, 4).unwrap();
        let stale_reads = |stream: &Stream, is_waited_for: bool| {
            let is_stale = |_: &u32| {
                let mut word = [0; 4];
                memory.write(0, &word).unwrap();
                let arguments =
                    [&memory.address().0.to_le_bytes()[..], &1u32.to_le_bytes(), &9u32.to_le_bytes()].concat();
                // SAFETY: the kernel writes one word.
                unsafe { kernel.launch(Geometry::new([1, 1, 1], [256, 1, 1]), stream, &arguments) }.unwrap();
                is_waited_for.then(|| stream.synchronize().unwrap());
                memory.read(0, &mut word).unwrap();
                stream.synchronize().unwrap();
                word == [0; 4]
            };
            (0..40).filter(is_stale).count()
        };
        let (apart, blocking) = (Stream::non_blocking(&runtime).unwrap(), Stream::new(&runtime).unwrap());
        assert!((5..35).contains(&stale_reads(&apart, false)));
        assert_eq!(
            [stale_reads(&apart, true), stale_reads(&blocking, false), stale_reads(&Stream::null(&runtime), false)],
            [0; 3]
        );
    });
}
