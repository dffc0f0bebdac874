//! The shipped DLL says why it cannot split a list, and leaves that list whole.

use std::ptr::null_mut;

use fake_d3d12::{Fake, List, execute};
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::client::*;

#[test]
fn an_obstacle_is_named_and_the_list_splits_once_it_is_gone() {
    alone(|log| {
        let (shim, fake) = (Shim::load(), Fake::default());
        let dispatch = [argument(D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, [0; 3])];
        let (old_list, old_bundle) = (List::new(&fake, DIRECT), List::new(&fake, BUNDLE));
        let old_signature = command_signature(&fake.device, &dispatch);
        old_bundle.close();
        shim.install(&fake.device);

        let check = |list: &List, reason: &str, begin: &dyn Fn(&List), end: &dyn Fn(&List)| {
            begin(list);
            assert!(!shim.split(&**list, &idle), "{reason}");
            assert!(log().contains(reason), "{reason}: {}", log());
            end(list);
            list.mark(1);
            assert!(shim.split(&**list, &idle), "{reason}");
            list.close();
            execute(&fake, &[list]);
            let batches = fake.batches();
            assert_eq!((batches.len(), batches[0].last()), (2, marks(&[1]).last()), "{reason}");
        };
        let fresh = || List::new(&fake, DIRECT);
        let pass = |flags| move |list: &List| d3d!(list.BeginRenderPass(None, None, flags));
        let clear = |list: &List| d3d!(list.ClearState(None));
        let heap: ID3D12QueryHeap = fake.object("queries");

        check(&old_list, "created or reset after", &|_| {}, &|list| {
            list.close();
            list.reset();
        });
        check(&fresh(), "is closed", &List::close, &List::reset);
        check(&fresh(), "render pass", &pass(D3D12_RENDER_PASS_FLAG_SUSPENDING_PASS), &|list| {
            d3d!(list.EndRenderPass());
            assert!(!shim.split(&**list, &idle), "the pass is only suspended");
            pass(D3D12_RENDER_PASS_FLAG_RESUMING_PASS)(list);
            d3d!(list.EndRenderPass());
        });
        check(&fresh(), "a query", &|list| d3d!(list.BeginQuery(&heap, D3D12_QUERY_TYPE_OCCLUSION, 1)), &|list| {
            d3d!(list.EndQuery(&heap, D3D12_QUERY_TYPE_TIMESTAMP, 2));
            assert!(!shim.split(&**list, &idle), "that was another query");
            d3d!(list.EndQuery(&heap, D3D12_QUERY_TYPE_OCCLUSION, 1));
        });
        let buffer: ID3D12Resource = fake.object("buffer");
        let predicate =
            |buffer| move |list: &List| d3d!(list.SetPredication(buffer, 0, D3D12_PREDICATION_OP_EQUAL_ZERO));
        check(&fresh(), "predication", &predicate(Some(&buffer)), &predicate(None));
        let session: ID3D12ProtectedResourceSession = fake.object("session");
        let protect = |session| move |list: &List| d3d!(list.SetProtectedResourceSession(session));
        check(&fresh(), "protected session", &protect(Some(&session)), &protect(None));
        let indirect = |list: &List| d3d!(list.ExecuteIndirect(&old_signature, 1, None, 0, None, 0));
        check(&fresh(), "command signature", &indirect, &clear);
        let bundle: ID3D12GraphicsCommandList = old_bundle.cast().unwrap();
        check(&fresh(), "ran a bundle", &|list| d3d!(list.ExecuteBundle(&bundle)), &clear);
        for (nth, call) in [(1, "CreateFence"), (2, "CreateCommandAllocator"), (3, "CreateCommandList")] {
            check(&fresh(), call, &|_| fake.fail_creation(nth), &|_| {});
        }
        let targets = |list: &List| {
            fake.fail_creation(2);
            d3d!(list.OMSetRenderTargets(0, None, false, None));
            assert!(log().contains("render targets: CreateDescriptorHeap"));
        };
        check(&fresh(), "could not be followed", &targets, &clear);

        assert!(!shim.split(&*List::new(&fake, BUNDLE), &idle) && log().contains("is a bundle"));
        let invalid = 0xBAD0_0005;
        assert_eq!(d3d!((shim.install)(null_mut())), invalid);
        assert_eq!(d3d!((shim.boundary)(old_list.as_raw(), None, null_mut())), invalid);
    });
}

#[test]
fn a_refused_or_failed_installation_can_be_repeated() {
    alone(|log| {
        let (shim, fake) = (Shim::load(), Fake::default());
        // SAFETY: the environment is thread-safe on Windows.
        let switch = |value| unsafe { std::env::set_var("D4R_D3D12_COMMAND_BACKEND", value) };
        switch("0");
        assert_eq!(d3d!((shim.install)(fake.device.as_raw())), 0xBAD0_0002);
        assert!(log().contains("backend is off"));
        switch("1");
        fake.fail_creation(2);
        assert_eq!(d3d!((shim.install)(fake.device.as_raw())), 0xBAD0_0002);
        assert!(log().contains("InstallCommandBackend: CreateCommandList"));
        shim.install(&fake.device);
        assert!(shim.split(&*List::new(&fake, DIRECT), &idle));
    });
}
