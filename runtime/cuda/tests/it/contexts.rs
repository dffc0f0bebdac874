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
