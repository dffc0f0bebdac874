//! What no export shows: the states of subresources other than the first, and an evaluation that panics. These tests
//! link the library; `chain/states.rs` has the shipped DLL's barriers.

use std::sync::{Arc, mpsc};

use d4r_nvngx::commands::{Error, Submission, Use, install, live_recordings, split};
use d4r_nvngx::recording::{Refusal, ResourceState, ResourceState::*};
use fake_d3d12::{Fake, List, execute};
use windows::Win32::Graphics::Direct3D12::*;

use crate::client::*;

const ALL: u32 = D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES;
const WHOLE: D3D12_RESOURCE_BARRIER_FLAGS = D3D12_RESOURCE_BARRIER_FLAG_NONE;
const FALLBACK: ResourceState = ResourceState::NGX_INPUT;

fn linked(body: impl FnOnce(&Fake, &dyn Fn() -> String)) {
    alone(|log| {
        let fake = Fake::default();
        install(&fake.device).unwrap();
        body(&fake, log);
        assert_eq!(live_recordings(), 0);
    });
}

fn uses(resource: &ID3D12Resource, subresources: &[u32]) -> Vec<Use> {
    subresources
        .iter()
        .map(|&subresource| Use { resource: resource.clone(), subresource, fallback: FALLBACK })
        .collect()
}

/// Splits the list, and gives a way to read the states that its evaluation was last told.
fn observe(list: &List, uses: Vec<Use>) -> impl Fn() -> Vec<ResourceState> + use<> {
    let (sender, receiver) = mpsc::channel();
    let evaluate = move |submission: &Submission| {
        sender.send(submission.resources.iter().map(|one| one.state).collect()).map_err(|error| error.to_string())
    };
    split(list, uses, evaluate).unwrap();
    move || receiver.try_recv().unwrap()
}

#[test]
fn states_come_from_the_prefix_or_other_lists_in_the_order_of_submission() {
    linked(|fake, _| {
        let texture = fake.texture("texture", 2, 2, D3D12_RESOURCE_FLAG_NONE);
        let [earlier, list, unsubmitted] = [(); 3].map(|()| List::new(fake, DIRECT));
        list.transition(&texture, 1, 0x80, WHOLE);
        // The second slice of the second plane.
        list.enhanced(&texture, [0, 2, 1, 1, 1, 1], 21, D3D12_BARRIER_SYNC_ALL);
        let seen = observe(&list, uses(&texture, &[0, 1, 2, 5, 6, 7]));
        list.transition(&texture, 0, 0x4, WHOLE);
        earlier.transition(&texture, ALL, 0x8, WHOLE);
        unsubmitted.transition(&texture, ALL, 0x400, WHOLE);
        [&earlier, &list, &unsubmitted].into_iter().for_each(List::close);
        let layout = Enhanced { layout: 21, access: 0x80 };

        execute(fake, &[&list]);
        assert_eq!(seen(), [FALLBACK, Legacy(0x80), FALLBACK, FALLBACK, layout, layout]);
        execute(fake, &[&list]);
        assert_eq!(seen()[0], Legacy(0x4), "the suffix of the submission before");
        execute(fake, &[&earlier, &list]);
        assert_eq!(seen(), [Legacy(0x8), Legacy(0x80), Legacy(0x8), Legacy(0x8), layout, layout]);

        // A texture for simultaneous access decays, and a new one inherits nothing from an old one at its address.
        let mut addresses = std::collections::BTreeSet::new();
        for round in 0..40 {
            let decays = round % 2 == 0;
            let flags = if decays { D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS } else { D3D12_RESOURCE_FLAG_NONE };
            let texture = fake.texture("short-lived", 2, 1, flags);
            addresses.insert(windows::core::Interface::as_raw(&texture));
            list.reset();
            list.transition(&texture, 1, 0x8, WHOLE);
            let seen = observe(&list, uses(&texture, &[0, 1]));
            list.transition(&texture, ALL, 0x4, WHOLE);
            list.close();
            execute(fake, &[&list]);
            assert_eq!(seen(), if decays { [Legacy(0); 2] } else { [FALLBACK, Legacy(0x8)] });
        }
        assert!(addresses.len() < 20, "too few addresses were used again to prove anything");
    });
}

#[test]
fn an_unfinished_split_barrier_stops_only_the_evaluations_that_it_touches() {
    linked(|fake, log| {
        let texture = fake.texture("texture", 3, 1, D3D12_RESOURCE_FLAG_NONE);
        let [list, later] = [(); 2].map(|()| List::new(fake, DIRECT));
        let refused = |index| {
            matches!(split(&list, uses(&texture, &[index]), |_| Ok(())), Err(Error::Refused(Refusal::SplitBarrier)))
        };
        list.transition(&texture, 0, 0x8, D3D12_RESOURCE_BARRIER_FLAG_BEGIN_ONLY);
        list.enhanced(&texture, [1, 0, 0, 0, 0, 0], 21, D3D12_BARRIER_SYNC_SPLIT);
        assert_eq!([0, 1, 2].map(refused), [true, true, false]);
        list.transition(&texture, 0, 0x8, D3D12_RESOURCE_BARRIER_FLAG_END_ONLY);
        assert_eq!([0, 1].map(refused), [false, true]);
        list.close();
        execute(fake, &[&list]);
        assert_eq!(fake.batches().len(), 3);

        // Another list's barrier shows only at submission.
        split(&later, uses(&texture, &[1]), |_| Ok(())).unwrap();
        later.close();
        execute(fake, &[&later]);
        assert_eq!(fake.batches().len(), 2);
        assert!(log().contains("split barrier"));
    });
}

#[test]
fn after_an_error_or_a_panic_the_whole_batch_is_submitted() {
    linked(|fake, log| {
        let [list, later] = [(); 2].map(|()| List::new(fake, DIRECT));
        let (owned, mut outcomes) = (Arc::new(()), [Some(Err("no GPU".into())), None, Some(Ok(()))].into_iter());
        let held = owned.clone();
        list.mark(1);
        let evaluate = move |_: &Submission| {
            let _ = &held;
            outcomes.next().flatten().expect("a bug")
        };
        split(&list, Vec::new(), evaluate).unwrap();
        list.mark(2);
        later.mark(3);
        list.close();
        later.close();
        for reason in ["an evaluation failed: no GPU", "internal error (a bug); please report it"] {
            execute(fake, &[&list, &later]);
            assert_eq!(fake.batches(), [marks(&[1]), marks(&[2, 3])]);
            assert!(log().ends_with(reason), "{}", log());
        }
        execute(fake, &[&list, &later]);
        assert_eq!(fake.batches(), [marks(&[1]), marks(&[2, 3])]);
        assert_eq!(Arc::strong_count(&owned), 2);
        list.reset();
        assert_eq!(Arc::strong_count(&owned), 1, "a reset drops the evaluation");
    });
}
