//! Order, reuse, release and threads, with the shipped DLL on the fake device.

use std::sync::atomic::{AtomicU32, Ordering};

use fake_d3d12::{List, execute};
use windows::Win32::Foundation::E_FAIL;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::client::*;

#[test]
fn several_evaluations_keep_their_places_until_the_list_is_reset() {
    on_fake(|shim, fake, _| {
        for kind in [DIRECT, COMPUTE] {
            let [a, c, first, second] = [1, 7, 3, 5].map(|number| {
                let list = List::new(fake, kind);
                list.mark(number);
                list.close();
                list
            });
            let callbacks = [&first, &second].map(|list| move |_: &ID3D12CommandQueue| execute(fake, &[list]));
            let b = List::new(fake, kind);
            b.mark(2);
            assert!(shim.split(&*b, &callbacks[0]));
            b.mark(4);
            assert!(shim.split(&*b, &callbacks[1]));
            assert_eq!(d3d!(b.Reset(&b.allocator, None)), Err(E_FAIL.into()), "the game's list is still open");
            b.mark(6);
            b.close();
            assert!(d3d!(b.Close()).is_err());
            for _ in 0..2 {
                execute(fake, &[&a, &b, &c]);
                assert_eq!(fake.batches(), [&[1, 2][..], &[3], &[4], &[5], &[6, 7]].map(marks));
            }
            b.reset();
            b.mark(8);
            b.close();
            execute(fake, &[&a, &b, &c]);
            assert_eq!(fake.batches(), [marks(&[1, 8, 7])]);
        }

        let device: ID3D12Device4 = fake.device.cast().unwrap();
        let list: ID3D12GraphicsCommandList = d3d!(device.CreateCommandList1(0, DIRECT, Default::default())).unwrap();
        let allocator = List::new(fake, DIRECT).allocator;
        d3d!(list.Reset(&allocator, None)).unwrap();
        assert!(shim.split(&list, &idle), "a list that was created closed");
    });
}

/// The fake device objects if an allocator is reset or destroyed before its list has run.
#[test]
fn a_suffix_is_used_again_or_freed_only_once_it_has_run() {
    on_fake(|shim, fake, _| {
        let list = List::new(fake, DIRECT);
        let frames = |count| {
            for _ in 0..count {
                assert!(shim.split(&*list, &idle));
                list.close();
                execute(fake, &[&list]);
                list.reset();
            }
        };
        frames(100);
        assert_eq!(fake.live(), 2 + 3, "one suffix serves while the GPU keeps up");
        fake.stall(true);
        frames(3);
        assert_eq!(fake.live(), 2 + 3 * 3);
        fake.stall(false);
        fake.stall(true);
        frames(2);

        let allocator = list.allocator.clone();
        drop(list);
        assert_eq!(((shim.live)(), fake.live()), (2, 1 + 2 * 3));
        fake.stall(false);
        assert_eq!(((shim.live)(), fake.live()), (0, 1));
        drop(allocator);
    });
}

#[test]
fn threads_record_split_submit_and_release_side_by_side() {
    on_fake(|shim, fake, _| {
        let evaluations = AtomicU32::new(0);
        let callback = |_: &ID3D12CommandQueue| _ = evaluations.fetch_add(1, Ordering::Relaxed);
        std::thread::scope(|scope| {
            for thread in 0..8 {
                scope.spawn(move || {
                    for number in thread * 200..(thread + 1) * 200 {
                        let list = List::new(fake, [DIRECT, COMPUTE][number as usize % 2]);
                        d3d!(list.SetComputeRootConstantBufferView(0, number.into()));
                        std::thread::yield_now();
                        assert!(shim.split(&*list, &callback));
                        list.mark(number);
                        list.close();
                        execute(fake, &[&list]);
                    }
                });
            }
        });
        let mut suffixes: Vec<_> = fake.batches().into_iter().filter(|batch| batch.len() == 2).collect();
        let suffix =
            |number| [vec![format!("SetComputeRootConstantBufferView(0, {number})")], marks(&[number])].concat();
        let mut expected: Vec<_> = (0..1600).map(suffix).collect();
        suffixes.sort();
        expected.sort();
        assert_eq!((evaluations.load(Ordering::Relaxed), suffixes), (1600, expected));
    });
}
