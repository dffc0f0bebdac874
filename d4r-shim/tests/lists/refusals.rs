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
        let heap: ID3D12QueryHeap = fake.object("queries");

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
        for (nth, call) in [(1, "CreateFence"), (2, "CreateCommandAllocator"), (3, "CreateCommandList")] {
            check(&fresh(), call, &|_| fake.fail_creation(nth), &|_| {});
        }

        assert!(!shim.split(&*List::new(&fake, BUNDLE), &idle) && log().contains("is a bundle"));
        let invalid = 0xBAD0_0005;
        assert_eq!(d3d!((shim.install)(null_mut())), invalid);
        assert_eq!(d3d!((shim.boundary)(fresh().as_raw(), None, null_mut())), invalid);
    });
}

#[test]
fn what_came_before_the_hooks_is_no_obstacle_and_the_suffix_gets_what_is_known() {
    alone(|log| {
        let (shim, fake) = (Shim::load(), Fake::default());
        let (old_list, old_bundle) = (List::new(&fake, DIRECT), List::new(&fake, BUNDLE));
        let old_signature = command_signature(&fake.device, &[argument(D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, [0; 3])]);
        let root: ID3D12RootSignature = fake.object("root");
        old_bundle.close();
        shim.install(&fake.device);
        let suffix = |list: &List| {
            assert!(shim.split(&**list, &idle), "{}", log());
            list.close();
            execute(&fake, &[list]);
            fake.batches().pop().unwrap()
        };
        let bound = || {
            let list = List::new(&fake, DIRECT);
            d3d!(list.SetComputeRootSignature(&root));
            d3d!(list.SetComputeRootConstantBufferView(0, 64));
            d3d!(list.OMSetStencilRef(7));
            list
        };
        let all = ["SetComputeRootSignature(root)", "SetComputeRootConstantBufferView(0, 64)", "OMSetStencilRef(7)"];

        // An argument whose root signature was bound unseen would be invalid in a fresh list.
        assert!(shim.split(&*old_list, &idle));
        d3d!(old_list.SetComputeRootConstantBufferView(0, 64));
        d3d!(old_list.OMSetStencilRef(7));
        assert_eq!(suffix(&old_list), all[2..]);

        let list = bound();
        d3d!(list.ExecuteIndirect(&old_signature, 1, None, 0, None, 0));
        fake.fail_creation(2);
        d3d!(list.OMSetRenderTargets(0, None, false, None));
        assert!(log().contains("render targets: CreateDescriptorHeap"));
        assert_eq!(suffix(&list), all);

        let list = bound();
        d3d!(list.ExecuteBundle(&old_bundle.cast::<ID3D12GraphicsCommandList>().unwrap()));
        d3d!(list.SetComputeRootConstantBufferView(1, 64));
        assert_eq!(suffix(&list), all[2..]);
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

#[test]
fn threads_that_install_at_once_all_succeed_and_a_list_is_split_once() {
    alone(|_| {
        let (shim, gpu, gate) = (Shim::load(), d4r_d3d12::Gpu::open(), std::sync::Barrier::new(4));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (gate.wait(), shim.install(&gpu.raw)));
            }
        });
        let (list, calls) = (d4r_d3d12::List::new(&gpu.raw, DIRECT, None), std::cell::Cell::new(0));
        let count = |_: &ID3D12CommandQueue| calls.set(calls.get() + 1);
        assert!(shim.split(&list.raw, &count));
        list.close();
        gpu.queue.submit(&[&list]);
        gpu.queue.finish();
        assert_eq!(calls.get(), 1);
    });
}
