//! Each call into ZLUDA and HIP fails in turn: an error or the translated kernel, no crash, and no leak.

use crate::arrays::*;
use crate::client::*;
use crate::programs::*;

fn status(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

/// Does what a frame does, and notes how to destroy each thing that it has made.
fn frame(made: &mut Vec<(&'static str, u64)>) -> Result<(), i32> {
    let mut keep = |destroy, handle: Result<u64, i32>| handle.inspect(|&handle| made.push((destroy, handle)));
    let out = keep("cuMemFree", made!(cuMemAlloc(4)))?;
    let pixels = keep("cuArrayDestroy", array(1, 1, 80, 4))?;
    keep("cuTexObjectDestroy", texture(pixels))?;
    keep("cuSurfObjectDestroy", surface(pixels))?;
    status(copy(in_host(&mut [5_u32], 4), in_array(pixels, 0, 0), 4, 1))?;
    for text in [probe_module(), probe_module() + " "] {
        let module = keep("cuModuleUnload", load(&text))?;
        status(launch_probe(kernel(module, PROBE)?, out, 1, 0))?;
    }
    status(cu!(cuCtxSynchronize()))
}

/// The frame's outcome, and how many of its launches were native.
fn frame_with(variable: &str, order: &str) -> (Result<(), i32>, u64) {
    let (mut made, before, natives) = (Vec::new(), live_handles(), counts()[0]);
    set_env(variable, order);
    let outcome = frame(&mut made);
    set_env(variable, "");
    for (destroy, handle) in made.into_iter().rev() {
        assert_eq!(call(function(destroy), &[handle]) as i32, 0, "{destroy} after {order}");
    }
    assert_eq!(live_handles(), before, "{order}");
    (outcome, counts()[0] - natives)
}

#[test]
fn any_one_call_may_fail() {
    machine().run(|| {
        start();
        make_probe_native();
        let (mut made, before) = (Vec::new(), zluda_calls(""));
        frame(&mut made).unwrap();
        let fail_call = |number| frame_with("STANDIN_ZLUDA_FAIL", &format!(":{}", zluda_calls("") + number));
        let outcomes: Vec<_> = (1..=zluda_calls("") - before).map(fail_call).collect();
        assert!(outcomes.len() > 12 && outcomes.iter().all(|(outcome, _)| matches!(outcome, Ok(()) | Err(999 | 801))));
        // Only the two questions for the card, and the kernel's early lookup, have a way round.
        assert!(outcomes.iter().filter(|(outcome, _)| outcome.is_ok()).count() <= 3, "{outcomes:?}");

        for name in ["hipGetDevicePropertiesR0600", "hipModuleLoadData", "hipModuleGetFunction", "hipModuleGetGlobal"] {
            assert_eq!(frame_with("STANDIN_HIP_FAIL", name), (Ok(()), 0), "{name}");
            assert_logged(&format!("{name} failed with 999"));
        }
        let fatal = "hipMalloc hipArrayCreate hipTexObjectCreate hipCreateSurfaceObject hipMemcpyHtoDAsync
                     hipMemcpyParam2D hipModuleLaunchKernel";
        for name in fatal.split_whitespace() {
            assert_eq!(frame_with("STANDIN_HIP_FAIL", name), (Err(999), 0), "{name}");
        }

        // What could not be destroyed is still known, so a second try works.
        for (destroy, handle) in [made[5], made[2], made[1]] {
            set_env("STANDIN_ZLUDA_FAIL", destroy);
            assert_eq!(call(function(destroy), &[handle]) as i32, 999);
            set_env("STANDIN_ZLUDA_FAIL", "");
            assert_eq!(call(function(destroy), &[handle]) as i32, 0);
        }
        assert!(!log().contains("internal error"), "{}", log());
    });
}
