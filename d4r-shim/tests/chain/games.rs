//! What real games and mods have been seen to do.

use std::ffi::c_void;

use d4r_d3d12::List;
use d4r_ngx::{Pointer, Status};
use d4r_pixel::Plane;
use windows::Win32::Foundation::{E_NOINTERFACE, S_OK};
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::core::{GUID, HRESULT, Interface};

use crate::game::*;
use crate::scene::{Image, Scene};

type Raw = *mut c_void;

const E: &str = "[DLSS]\nModel=E";
const PLAIN: [&str; 4] = ["R16G16B16A16_FLOAT", "R32_FLOAT", "R16G16_FLOAT", "R16G16B16A16_FLOAT"];

/// Another mod's wrapper around a list, with the few methods that the shim may call. It lives on the stack.
#[repr(C)]
struct Proxy {
    vtable: &'static [usize; 60],
    inner: Raw,
    /// The interface for which it gives what it wraps. Without one, it passes markers on, as any proxy must.
    key: Option<GUID>,
}

impl Proxy {
    fn new(inner: Raw, key: Option<u128>) -> Self {
        extern "system" fn query(this: &Proxy, id: &GUID, out: &mut Raw) -> HRESULT {
            *out = match this.key {
                Some(key) if key == *id => this.list().clone().into_raw(),
                _ if *id == ID3D12GraphicsCommandList::IID => std::ptr::from_ref(this).cast_mut().cast(),
                _ => return E_NOINTERFACE,
            };
            S_OK
        }
        extern "system" fn count(_: &Proxy) -> u32 {
            1
        }
        extern "system" fn device(this: &Proxy, id: &GUID, out: &mut Raw) -> HRESULT {
            call!((ID3D12DeviceChild::vtable(this.list()).GetDevice)(this.inner, id, out))
        }
        extern "system" fn marker(this: &Proxy, metadata: u32, data: Raw, size: u32) {
            assert!(this.key.is_none(), "a known proxy needs no marker");
            call!(this.list().SetMarker(metadata, Some(data), size))
        }
        let mut vtable = [0; 60];
        let marker_slot = std::mem::offset_of!(ID3D12GraphicsCommandList_Vtbl, SetMarker) / 8;
        for (slot, method) in
            [(0, query as *const ()), (1, count as _), (2, count as _), (7, device as _), (marker_slot, marker as _)]
        {
            vtable[slot] = method as usize;
        }
        Self { vtable: Box::leak(Box::new(vtable)), inner, key: key.map(GUID::from_u128) }
    }

    fn list(&self) -> &ID3D12GraphicsCommandList {
        call!(ID3D12GraphicsCommandList::from_raw_borrowed(&self.inner)).unwrap()
    }

    fn raw(&self) -> Raw {
        std::ptr::from_ref(self).cast_mut().cast()
    }
}

#[test]
fn a_proxy_list_is_seen_through_and_its_inner_list_is_not_kept() {
    const STREAMLINE: Option<u128> = Some(0xADEC44E2_61F0_45C3_AD9F_1B37379284FF);
    const RESHADE: Option<u128> = Some(0x7F2C9A11_3B4E_4D6A_812F_5E9CD37A1B42);
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        for (layers, number) in
            [&[STREAMLINE][..], &[RESHADE], &[None], &[RESHADE, STREAMLINE], &[None, STREAMLINE]].into_iter().zip(0..)
        {
            let list = List::new(&game.gpu.raw, scene.kind, None);
            let mut proxies: Vec<Box<Proxy>> = Vec::new();
            for &key in layers {
                proxies.push(Box::new(Proxy::new(proxies.last().map_or(list.raw.as_raw(), |inner| inner.raw()), key)));
            }
            let outer = proxies.last().unwrap().raw();
            let mut recorded = scene.record_on(&game, list, feature, number, |_| game.evaluate(outer, feature));
            scene.run(&game, &recorded);
            let [expected, found] = scene.outputs(&game, &mut recorded);
            assert!(expected == found, "{layers:x?}");
        }
        assert_eq!((game.shutdown(), game.held()), (OK, [0; 4]));
    });
}

#[test]
fn a_tiny_motion_texture_leaves_the_output_and_the_next_real_frame_resets() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        scene.assert_plays(&game, feature, 0);
        for (format, side) in [(DXGI_FORMAT_R16G16_FLOAT, 4), (DXGI_FORMAT_R8_UINT, 1)] {
            let tiny = game.gpu.texture(format, side, side, D3D12_RESOURCE_FLAG_NONE);
            let mut paused = scene.play_with(&game, feature, 1, c"MotionVectors", tiny.raw.as_raw());
            assert_eq!(paused.status, OK);
            scene.assert_untouched(&mut paused);
        }
        let _never_submitted = scene.record(&game, feature, 2);
        (3..5).for_each(|number| scene.assert_plays(&game, feature, number));
        let journal = game.journal();
        let resets = Vec::from_iter(journal.lines().filter_map(|line| line.strip_prefix("Evaluate Reset=")?.get(..1)));
        assert_eq!(resets, ["0", "1", "0"]);
    });
}

#[test]
fn an_exposure_or_a_mask_that_cannot_be_used_is_left_out() {
    installed("[DLSS]\nModel=E\nBiasMask=true", |layout| {
        let game = Game::started(layout);
        let scene = Scene::new(&game, 5, [8, 6], [16, 12], &PLAIN);
        let feature = scene.feature(&game).unwrap();
        let integer = game.gpu.texture(DXGI_FORMAT_R8G8_UINT, 8, 6, D3D12_RESOURCE_FLAG_NONE);
        let (buffer, small) = (game.gpu.staged(&[0; 4]), Image::new(&game, Plane::Mask, "R8_UNORM", [2, 2]));
        let objects =
            [integer.raw.as_raw(), buffer.raw.as_raw(), small.texture.raw.as_raw(), game.gpu.queue.raw.as_raw()];
        for key in [c"ExposureTexture", c"DLSS.Input.Bias.Current.Color.Mask"] {
            for (object, number) in objects.into_iter().zip(0..) {
                let [expected, found] = scene.outputs(&game, &mut scene.play_with(&game, feature, number, key, object));
                assert!(expected == found, "{key:?} {number}");
            }
        }
        game.assert_logged("going without the exposure: the exposure image has DXGI format 50");

        let automatic =
            game.create(scene.size, scene.output_size, |to| to.set(c"DLSS.Feature.Create.Flags", 66)).unwrap();
        automatic.parameters.set(c"ExposureTexture", Pointer(0xDEAD));
        scene.assert_plays(&game, automatic, 0);
    });
}

#[test]
fn the_menus_preset_wins_and_the_log_names_that_of_the_features_quality() {
    installed("[DLSS]\nModel=E", |layout| {
        let game = Game::started(layout);
        for (quality, heard, logged) in [(2, "Quality preset=12", "preset L"), (1, "Balanced preset=5", "preset E")] {
            let feature = game.create([8, 6], [16, 12], |to| {
                to.set(c"PerfQualityValue", quality);
                to.set(c"DLSS.Hint.Render.Preset.Quality", 12_u32);
                to.set(c"DLSS.Hint.Render.Preset.Balanced", 0x8000_000D_u32);
            });
            game.assert_core_heard(heard);
            game.assert_logged(&format!(
                "feature {}: 8 by 6 to 16 by 12, {logged}",
                call!((*feature.unwrap().handle).id)
            ));
        }
    });
}

#[test]
fn a_factor_of_zero_is_one_and_an_fsr_games_numbers_are_understood() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let scene = Scene::usual(&game, 5);
        let feature = scene.feature(&game).unwrap();
        let to = feature.parameters;
        [c"MV.Scale.X", c"DLSS.Pre.Exposure"].into_iter().for_each(|key| to.set(key, 0.0_f32));
        to.set(c"MV.Scale.Y", f32::NAN);
        to.set(c"DLSS.Exposure.Scale", -0.0_f64);
        to.set(c"FSR.frameTimeDelta", 8.0_f32);
        scene.assert_plays(&game, feature, 0);
        game.assert_core_heard(
            "MV.Scale.X=1 MV.Scale.Y=1 DLSS.Pre.Exposure=1 DLSS.Exposure.Scale=1 FrameTimeDeltaInMsec=8 ",
        );
    });
}

#[test]
fn motion_vectors_that_are_said_to_have_the_outputs_size_must_have_it() {
    installed(E, |layout| {
        let game = Game::started(layout);
        let mut scene = Scene::new(&game, 5, [8, 6], [16, 12], &PLAIN);
        let feature = game.create(scene.size, scene.output_size, |to| to.set(c"DLSS.Feature.Create.Flags", 1)).unwrap();
        assert_eq!(scene.play(&game, feature, 0).status, Status::INVALID_PARAMETER);
        game.assert_logged("the motion texture is 8 by 6, too small for 16 by 12 pixels");
        scene.images[2] = Image::new(&game, Plane::Motion, PLAIN[2], scene.output_size);
        scene.assert_plays(&game, feature, 1);
    });
}

#[test]
fn a_list_that_was_open_before_init_runs_its_first_frame() {
    installed(E, |layout| {
        let game = Game::new(layout);
        let scene = Scene::usual(&game, 5);
        let lists = [(); 2].map(|()| List::new(&game.gpu.raw, scene.kind, None));
        assert_eq!(game.init(), OK);
        // Only the first is shown to the creation.
        let feature = game.create_on(lists[0].raw.as_raw(), scene.size, scene.output_size, |_| ()).unwrap();
        for (list, number) in lists.into_iter().zip(0..) {
            let mut recorded = scene.record_on(&game, list, feature, number, |list| game.evaluate(list, feature));
            scene.run(&game, &recorded);
            let [expected, found] = scene.outputs(&game, &mut recorded);
            assert!(expected == found);
        }
    });
}
