//! The barriers around a frame's copies. The game records on the fake device, which writes them down and has enhanced
//! barriers, and NGX runs on Wine's device of the same adapter.

use d4r_ngx::{D3d12Resource, Status};
use fake_d3d12::{Fake, List, execute};
use windows::Win32::Foundation::HANDLE;
use windows::Win32::Graphics::Direct3D12::*;
use windows::core::Interface;

use crate::game::*;
use crate::scene::Scene;

const DIRECT: D3D12_COMMAND_LIST_TYPE = D3D12_COMMAND_LIST_TYPE_DIRECT;
const WHOLE: D3D12_RESOURCE_BARRIER_FLAGS = D3D12_RESOURCE_BARRIER_FLAG_NONE;

struct Stage<'a> {
    game: &'a Game,
    fake: &'a Fake,
    feature: Feature,
    /// Colour, depth, motion and output, with two levels each.
    textures: [ID3D12Resource; 4],
}

fn staged(body: impl FnOnce(&Stage)) {
    installed("[DLSS]\nModel=E", |layout| {
        let game = &Game::new(layout);
        let fake = &Fake::on(call!(game.gpu.raw.GetAdapterLuid()));
        assert_eq!((call!((game.shim.install)(fake.device.as_raw())), game.init()), (OK, OK), "{}", game.log());
        let formats = ["R16G16B16A16_FLOAT", "R32_FLOAT", "R16G16_FLOAT", "R16G16B16A16_FLOAT"];
        let scene = Scene::new(game, 5, [4, 4], [8, 8], &formats);
        let feature = scene.feature(game).unwrap();
        let textures = std::array::from_fn(|index| {
            let (image, key) = (&scene.images[index], [c"Color", c"Depth", c"MotionVectors", c"Output"][index]);
            let description = D3D12_RESOURCE_DESC { MipLevels: 2, ..call!(image.texture.raw.GetDesc()) };
            let texture = fake.resource(&image.plane.to_string(), description);
            feature.parameters.set(key, D3d12Resource(texture.as_raw().expose_provenance()));
            texture
        });
        body(&Stage { game, fake, feature, textures });
        assert_eq!((game.shutdown(), game.held()), (OK, [0; 4]), "{}", game.log());
    });
}

impl Stage<'_> {
    fn evaluate(&self, list: &List) -> Status {
        self.game.evaluate(list.as_raw(), self.feature)
    }

    /// Closes and submits the lists. Gives each batch that the queue got, with the copies' addresses left out.
    fn submit(&self, lists: &[&List]) -> Vec<Vec<String>> {
        lists.iter().for_each(|list| list.close());
        execute(self.fake, lists);
        let short = |line: String| if line.starts_with("CopyTextureRegion(") { "copy".into() } else { line };
        self.fake.batches().into_iter().map(|batch| batch.into_iter().map(short).collect()).collect()
    }
}

#[test]
fn each_state_or_layout_is_restored_exactly_whichever_list_set_it() {
    staged(|stage| {
        let [color, depth, motion, output] = &stage.textures;
        let [earlier, list] = [(); 2].map(|()| List::new(stage.fake, DIRECT));
        earlier.transition(color, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, 0xC0, WHOLE);
        list.transition(color, 1, 0x4, WHOLE);
        list.enhanced(depth, [0, 2, 0, 1, 0, 1], 21, D3D12_BARRIER_SYNC_ALL);
        list.transition(motion, 0, 0x840, WHOLE);
        assert_eq!(stage.evaluate(&list), OK, "{}", stage.game.log());
        list.enhanced(output, [0; 6], 6, D3D12_BARRIER_SYNC_ALL);

        let batches = stage.submit(&[&earlier, &list]);
        assert_eq!(batches.len(), 4, "{batches:?}\n{}", stage.game.log());
        let inputs = [
            "ResourceBarrier(1, [colour/0 0xc0 to 0x800])",
            "copy",
            "ResourceBarrier(1, [colour/0 0x800 to 0xc0])",
            "Barrier(1, [depth/0+0 21/0x80/0x1 to 7/0x800/0x200])",
            "copy",
            "Barrier(1, [depth/0+0 7/0x800/0x200 to 21/0x80/0x1])",
            // Motion can be copied as it is.
            "copy",
        ];
        let first_output =
            ["ResourceBarrier(1, [output/0 0x8 to 0x800])", "copy", "ResourceBarrier(1, [output/0 0x800 to 0x8])"];
        assert_eq!(batches[1], [&inputs[..], &first_output].concat());
        let assumed =
            ["ResourceBarrier(1, [output/0 0x8 to 0x400])", "copy", "ResourceBarrier(1, [output/0 0x400 to 0x8])"];
        assert_eq!(batches[2], assumed);

        // The next frame names no texture, and finds the output as the suffix left it.
        list.reset();
        assert_eq!(stage.evaluate(&list), OK);
        let batches = stage.submit(&[&list]);
        assert_eq!(batches[1], inputs);
        let left = [
            "Barrier(1, [output/0+0 6/0x80/0x1 to 8/0x400/0x200])",
            "copy",
            "Barrier(1, [output/0+0 8/0x400/0x200 to 6/0x80/0x1])",
        ];
        assert_eq!(batches[2], left);
    });
}

#[test]
fn a_stated_state_counts_only_where_no_barrier_was_seen() {
    staged(|stage| {
        let stated = [
            (c"D4R.Color.State", 0x4_u32),
            (c"D4R.Depth.State", 0x20),
            (c"D4R.Output.State.Enhanced", 1),
            (c"D4R.Output.State.Layout", 3),
            (c"D4R.Output.State.Access", 0x10),
        ];
        stated.into_iter().for_each(|(key, value)| stage.feature.parameters.set(key, value));
        let list = List::new(stage.fake, DIRECT);
        list.transition(&stage.textures[0], 0, 0x80, WHOLE);
        assert_eq!(stage.evaluate(&list), OK);

        let batches = stage.submit(&[&list]);
        let restored = [&batches[1][2], &batches[1][5], &batches[1][8], &batches[2][2]];
        let expected = [
            "ResourceBarrier(1, [colour/0 0x800 to 0x80])",
            "ResourceBarrier(1, [depth/0 0x800 to 0x20])",
            "ResourceBarrier(1, [motion/0 0x800 to 0x40])",
            "Barrier(1, [output/0+0 8/0x400/0x200 to 3/0x10/0x1])",
        ];
        assert_eq!(restored, expected);
    });
}

#[test]
fn a_state_that_cannot_be_left_stops_the_frame_but_not_the_list() {
    staged(|stage| {
        let (color, list) = (&stage.textures[0], List::new(stage.fake, DIRECT));
        list.transition(color, 0, 0x80, D3D12_RESOURCE_BARRIER_FLAG_BEGIN_ONLY);
        assert_eq!(stage.evaluate(&list), Status::PLATFORM_ERROR);
        stage.game.assert_logged("a split barrier on one of the evaluation's resources is unfinished");
        list.transition(color, 0, 0x80, D3D12_RESOURCE_BARRIER_FLAG_END_ONLY);
        assert_eq!(stage.submit(&[&list]).len(), 1, "a refused list stays whole");

        let compute = List::new(stage.fake, D3D12_COMMAND_LIST_TYPE_COMPUTE);
        compute.mark(1);
        assert_eq!(stage.evaluate(&compute), OK);
        compute.mark(2);
        assert_eq!(stage.submit(&[&compute]), [["Dispatch(1, 0, 0)"], ["Dispatch(2, 0, 0)"]]);
        stage.game.assert_logged("a texture is in the state 0x80, which a compute queue cannot leave or restore");
    });
}

#[test]
fn a_compute_queue_refuses_a_direct_layout_and_reads_a_shared_one_as_it_is() {
    staged(|stage| {
        let batches = |layout| {
            let list = List::new(stage.fake, D3D12_COMMAND_LIST_TYPE_COMPUTE);
            list.enhanced(&stage.textures[0], [0; 6], layout, D3D12_BARRIER_SYNC_ALL);
            let status = stage.evaluate(&list);
            (status, stage.submit(&[&list]))
        };
        for layout in [D3D12_BARRIER_LAYOUT_RENDER_TARGET, D3D12_BARRIER_LAYOUT_DIRECT_QUEUE_SHADER_RESOURCE] {
            assert_eq!(batches(layout.0).1.len(), 2);
            stage.game.assert_logged(&format!("the layout {} with the access 0x80, which a compute queue", layout.0));
            assert_eq!(batches(6).0, Status::PLATFORM_ERROR, "the report");
        }
        let (_, shared) = batches(31);
        // The only barrier that was seen is an enhanced one, so the other textures are taken to be in layouts too.
        assert_eq!(shared[1][..2], ["copy", "Barrier(1, [depth/0+0 6/0x80/0x1 to 7/0x800/0x200])"]);
        assert_eq!(shared[2][0], "Barrier(1, [output/0+0 3/0x10/0x1 to 8/0x400/0x200])");
    });
}

#[test]
fn a_texture_that_no_barrier_has_named_is_as_it_was_created_or_opened() {
    staged(|stage| {
        let (device, heap) = (stage.fake.device.cast::<ID3D12Device10>().unwrap(), &Default::default());
        let [color, depth, motion, _] = stage.textures.each_ref().map(|texture| call!(texture.GetDesc()));
        let D3D12_RESOURCE_DESC { Dimension, Width, Height, Format, SampleDesc, .. } = color;
        let newer = D3D12_RESOURCE_DESC1 { Dimension, Width, Height, Format, SampleDesc, ..Default::default() };
        let [mut laid_out, mut created, mut opened] = [None::<ID3D12Resource>, None, None];
        let (flags, layout) = (D3D12_HEAP_FLAG_NONE, D3D12_BARRIER_LAYOUT_DIRECT_QUEUE_SHADER_RESOURCE);
        call!(device.CreateCommittedResource3(heap, flags, &newer, layout, None, None, None, &mut laid_out)).unwrap();
        call!(device.CreateCommittedResource(heap, flags, &depth, D3D12_RESOURCE_STATE_COMMON, None, &mut created))
            .unwrap();
        call!(device.OpenSharedHandle(HANDLE((&raw const motion).cast_mut().cast()), &mut opened)).unwrap();
        for (key, texture) in [(c"Color", &laid_out), (c"Depth", &created), (c"MotionVectors", &opened)] {
            stage.feature.parameters.set(key, D3d12Resource(texture.as_ref().unwrap().as_raw().expose_provenance()));
        }
        let list = List::new(stage.fake, DIRECT);
        assert_eq!(stage.evaluate(&list), OK);
        let batches = stage.submit(&[&list]);
        let expected = [
            "Barrier(1, [laid-out/0+0 7/0x800/0x200 to 21/0x0/0x1])",
            "ResourceBarrier(1, [created/0 0x800 to 0x0])",
            "ResourceBarrier(1, [opened/0 0x800 to 0x0])",
        ];
        assert_eq!([&batches[1][2], &batches[1][5], &batches[1][8]], expected);
    });
}
