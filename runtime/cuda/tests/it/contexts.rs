//! The current context, and what goes with a context when it ends.

use crate::arrays::{array, surface};
use crate::client::*;
use crate::programs::*;

#[test]
fn setting_a_context_replaces_the_current_one() {
    machine().run(|| {
        let (below, first) = (start(), start());
        let second = made!(cuDevicePrimaryCtxRetain(1)).unwrap();
        let state = || (made!(cuCtxGetCurrent()).unwrap(), call(zluda_export("standin_zluda_stack_depth"), &[]));
        for context in [first, first, second, first, second] {
            ok!(cuCtxSetCurrent(context));
            assert_eq!(state(), (context, 2));
        }
        assert_eq!((cu!(cuCtxSetCurrent(8)), state()), (201, (second, 2)));
        ok!(cuCtxSetCurrent(0));
        assert_eq!(state(), (below, 1));
    });
}

#[test]
fn a_context_takes_its_own_native_kernels_and_surfaces_along() {
    machine().run(|| {
        make_probe_native();
        start();
        let (pixels, out) = (array(4, 4, 1, 1).unwrap(), upload(&[0; 4]));
        let survivor = kernel(load(&probe_module()).unwrap(), PROBE).unwrap();
        let before = live_handles();
        let fill = || (surface(pixels).unwrap(), kernel(load(&probe_module()).unwrap(), PROBE).unwrap());
        let assert_gone = |(surface, function)| {
            assert_eq!((cu!(cuSurfObjectDestroy(surface)), launch_probe(function, out, 1, 0)), (1, 400));
        };

        let (context, created) = (start(), fill());
        ok!(cuCtxDestroy(context));
        assert_gone(created);

        let primary = [0; 2].map(|_| made!(cuDevicePrimaryCtxRetain(1)).unwrap())[0];
        ok!(cuCtxPushCurrent(primary));
        let created = fill();
        ok!(cuDevicePrimaryCtxReset(1));
        assert_gone(created);
        let created = fill();
        ok!(cuDevicePrimaryCtxRelease(1));
        assert_eq!(launch_probe(created.1, out, 1, 0), 0);
        ok!(cuDevicePrimaryCtxRelease(1));
        assert_gone(created);

        assert_eq!((live_handles(), launch_probe(survivor, out, 1, 0)), (before, 0));
    });
}

#[test]
fn a_destroyed_context_is_no_longer_current_and_its_modules_are_gone() {
    machine().run(|| {
        let (below, before) = (start(), live_handles());
        let context = start();
        load(&probe_module()).unwrap();
        set_env("STANDIN_ZLUDA_FAIL", "cuCtxDestroy_v2");
        assert_eq!((cu!(cuCtxDestroy(context)), made!(cuCtxGetCurrent())), (999, Ok(context)));
        set_env("STANDIN_ZLUDA_FAIL", "");
        load(&probe_module()).unwrap();
        ok!(cuCtxDestroy(context));
        assert_eq!((made!(cuCtxGetCurrent()), live_handles()), (Ok(below), before));
        upload(&[0]);
    });
}

#[test]
fn each_version_of_the_context_calls_works() {
    machine().run(|| {
        ok!(cuInit(0));
        assert_eq!(made!(cuCtxGetFlags()), Err(201));
        let versions: [(u64, &[u64]); 5] =
            [(11030, &[]), (11040, &[0, 0]), (12000, &[0, 0]), (12050, &[0]), (13000, &[0])];
        for (version, unused) in versions {
            let (mut context, find) = (0_u64, |name| look_up(name, version, 0).1);
            assert_eq!(call(find("cuCtxCreate"), &[&[&raw mut context as u64], unused, &[4, 1]].concat()) as i32, 0);
            assert_eq!(
                [made!(cuCtxGetCurrent()), made!(cuCtxGetDevice()), made!(cuCtxGetFlags())],
                [context, 1, 4].map(Ok)
            );
            assert_eq!([0, context].map(|context| call(find("cuCtxSynchronize"), &[context]) as i32), [0; 2]);
        }
        assert_eq!(made!(cuCtxCreate_v3([0_u64; 2].as_ptr(), 1, 0, 1)), Err(801));
        ok!(cuCtxSetCurrent(made!(cuDevicePrimaryCtxRetain(1)).unwrap()));
        assert_eq!((made!(cuCtxGetFlags()), cu!(cuDevicePrimaryCtxReset(1)), zluda_calls("stub")), (Ok(0), 0, 0));
    });
}
