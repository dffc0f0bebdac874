//! The layer's own memory. Here it is linked into the test, whose allocator counts; the stand-ins have their own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use crate::arrays::{array, surface, texture};
use crate::client::*;
use crate::programs::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn not_even_the_first_launch_allocates_or_needs_a_file() {
    machine().run(|| {
        USE_LINKED_LAYER.store(true, Relaxed);
        start();
        make_probe_native();
        let functions = [probe_module(), probe_module() + " "].map(|text| kernel(load(&text).unwrap(), PROBE).unwrap());
        let (out, launch) = (upload(&[0; 4]), function("cuLaunchKernel"));
        let (block, size) = (probe_arguments(out, 1, 3), 16_u64);
        let start = block.as_ptr() as u64;
        let (pointers, extra) = ([start, start + 8, start + 12], [1, start, 2, &raw const size as u64, 0]);
        fs::remove_dir_all(path_in("D4R_ZLUDA_NATIVE_DIR")).unwrap();

        let (logged, before) = (log(), ALLOCATIONS.get());
        for function in functions {
            for (pointers, extra) in [(pointers.as_ptr() as u64, 0), (0, extra.as_ptr() as u64)] {
                assert_eq!(call(launch, &[function, 1, 1, 1, 256, 1, 1, 0, 0, pointers, extra]) as i32, 0);
            }
        }
        assert_eq!(ALLOCATIONS.get(), before);
        assert_eq!((log(), words(&download(out, 4)), zluda_calls("cuLaunchKernel")), (logged, pattern(1, 3), 2));
    });
}

#[cfg(target_os = "linux")]
const NATIVE_EVERY: u32 = 1;
/// Wine takes a millisecond to find and read the files.
#[cfg(windows)]
const NATIVE_EVERY: u32 = 100;

#[test]
fn ten_thousand_cycles_leave_nothing() {
    machine().run(|| {
        USE_LINKED_LAYER.store(true, Relaxed);
        start();
        make_probe_native();
        let images = [fatbin(&module(&entry("other", "", ""))), fatbin(&probe_module())];
        let cycle = |number: u32| {
            let pixels = array(2, 2, 80, 4).unwrap();
            ok!(cuTexObjectDestroy(texture(pixels).unwrap()));
            ok!(cuSurfObjectDestroy(surface(pixels).unwrap()));
            ok!(cuArrayDestroy(pixels));
            for image in images.iter().filter(|_| number.is_multiple_of(NATIVE_EVERY)) {
                ok!(cuModuleUnload(made!(cuModuleLoadData(image.as_ptr())).unwrap()));
            }
        };
        let handles = live_handles();
        cycle(0);
        let bytes = BYTES.get();
        (0..10_000).for_each(cycle);
        assert_eq!((BYTES.get(), live_handles()), (bytes, handles));
        assert_logged("probe_pattern is native");
    });
}
