//! The calls that ZLUDA lacks or gets wrong, none of which may reach one of its stubs.

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::client::*;

fn without_stubs(body: impl FnOnce()) {
    machine().run(|| {
        start();
        body();
        assert_eq!(zluda_calls("stub"), 0);
    });
}

pub fn error_name(code: i32) -> Option<String> {
    let mut text = c"unset".as_ptr();
    let status = cu!(cuGetErrorName(code, &raw mut text));
    assert_eq!(status, i32::from(text.is_null()));
    // SAFETY: it is static text.
    (status == 0).then(|| unsafe { CStr::from_ptr(text) }.to_str().unwrap().into())
}

#[test]
fn errors_have_names() {
    without_stubs(|| {
        let names = [0, 801, 12345].map(error_name);
        assert_eq!(names, [Some("CUDA_SUCCESS".into()), Some("CUDA_ERROR_NOT_SUPPORTED".into()), None]);
    });
}

#[test]
fn a_copy_of_any_kind_is_done_when_it_returns() {
    without_stubs(|| {
        let (first, second, mut host) = (upload(&[0; 4]), upload(&[0; 4]), [1_u8, 2, 3, 4]);
        ok!(cuMemcpy(first, host.as_mut_ptr(), 4));
        host.fill(9);
        ok!(cuMemcpy(second, first, 4));
        ok!(cuMemcpy(host.as_mut_ptr(), second, 3));
        assert_eq!(host, [1, 2, 3, 9]);
    });
}

#[test]
fn fills_of_rectangles_count_elements_and_write_whole_values() {
    without_stubs(|| {
        for (bits, size) in [(8, 1), (16, 2), (32, 4)] {
            for (suffix, width) in [("", 2), ("Async", 2), ("", 3)] {
                let (memory, pitch) = (upload(&[7; 32]), 3 * size);
                let fill = |pitch: u64, width| {
                    let words = [memory + size, pitch, 0x0403_0201 & ((1 << bits) - 1), width, 2, 0];
                    call(function(&format!("cuMemsetD2D{bits}{suffix}")), &words) as i32
                };
                assert_eq!([fill(pitch, width), fill(pitch, 4)], [0, 1]);
                let is_filled = |at: u64| (size..size + 2 * pitch).contains(&at) && (at - size) % pitch < width * size;
                let expected: Vec<_> =
                    (0..32).map(|at| if is_filled(at) { (at % size) as u8 + 1 } else { 7 }).collect();
                assert_eq!(download(memory, 32), expected, "{bits} {suffix} {width}");
            }
        }
    });
}

#[test]
fn streams_answer_and_call_the_host_in_order() {
    static SEEN: AtomicU64 = AtomicU64::new(0);
    extern "C" fn note(data: u64) {
        SEEN.store(data, Relaxed);
    }
    without_stubs(|| {
        for (stream, expected) in [(made!(cuStreamCreate(1)).unwrap(), 1), (0, 0), (1, 0), (2, 0)] {
            let (mut flags, mut priority) = (9_u32, 9_i32);
            ok!(cuStreamGetFlags(stream, &raw mut flags));
            ok!(cuStreamGetPriority(stream, &raw mut priority));
            assert_eq!((flags, priority), (expected, 0));
            ok!(cuLaunchHostFunc(stream, note as *const (), stream + 5));
            assert_ne!(SEEN.load(Relaxed), stream + 5);
            ok!(cuCtxSynchronize());
            assert_eq!(SEEN.load(Relaxed), stream + 5);
        }
        assert_eq!(cu!(cuLaunchHostFunc(0, 0, 0)), 1);
    });
}

#[test]
fn a_device_is_found_by_its_address() {
    without_stubs(|| {
        let find = |address: &str| {
            let address = CString::new(address).unwrap();
            made!(cuDeviceGetByPCIBusId(address.as_ptr()))
        };
        for device in 0..2 {
            let [domain, bus, slot] = [50, 33, 34].map(|which| made!(cuDeviceGetAttribute(which, device)).unwrap());
            assert_eq!(find(&format!("{domain:04x}:{bus:02X}:{slot:02x}.0")), Ok(device));
        }
        assert_eq!([find("ff:00.0"), find("card")], [Err(101), Err(1)]);
    });
}

#[test]
fn what_cannot_be_served_is_refused_by_the_layer() {
    without_stubs(|| {
        ok!(cuMemFreeHost(made!(cuMemAllocHost(100)).unwrap()));
        assert_eq!([cu!(cuMipmappedArrayDestroy(8)), cu!(cuDestroyExternalMemory(8))], [400; 2]);
        let stubs = "cuLaunchCooperativeKernel cuOccupancyMaxActiveClusters cuLinkCreate cuLinkAddData cuLinkAddFile
            cuLinkComplete cuLinkDestroy";
        for name in stubs.split_whitespace() {
            assert_eq!(call(function(name), &[]) as i32, 801);
        }
        assert_logged("cuLinkComplete: error 801 (ZLUDA has only a stub of it)");
    });
}
