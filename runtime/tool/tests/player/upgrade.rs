//! An installation that release 11aec0a made. `released/` has the files that it wrote; the rest are its inputs.

use crate::game::{Tree, tiny_dll};
use crate::pc::{PROVIDER, Pc};
use crate::pe;

/// With the game's tree from before that install.
fn released() -> (Pc, Tree) {
    let pc = Pc::new();
    pc.write("game/dxgi.dll", "a shader mod");
    let before = pc.tree("game");
    let module =
        standin_ngx::library::fatbin(".version 8.4\n.target sm_89\n.address_size 64\n.entry k()\n{\nret;\n}\n");
    let dlss = [tiny_dll(""), module].concat();
    for (file, bytes) in [
        ("d4r-backup/journal.json", include_bytes!("released/journal.json").to_vec()),
        ("d4r-backup/dxgi.dll.1.bak", "a shader mod".into()),
        ("OptiScaler.ini", include_bytes!("released/OptiScaler.ini").into()),
        ("dxgi.dll", tiny_dll("OptiScaler d4r_WindowsBackendVersion")),
        ("d4r/d4r.ini", include_bytes!("released/d4r.ini").into()),
        ("d4r/native/d4r-kernels.txt", include_bytes!("released/d4r-kernels.txt").into()),
        ("d4r/native/gfx1201/one.hsaco", "old".into()),
        ("d4r/_nvngx.dll", "old".into()),
        ("d4r/nvapi64.dll", "old".into()),
        ("d4r/zluda/nvcuda.dll", "old".into()),
        ("d4r/zluda/zluda.dll", tiny_dll("zluda")),
        ("d4r/hip/bin/amdhip64_7.dll", tiny_dll("hip")),
        ("d4r/hip/bin/amd_comgr_3.dll", tiny_dll("comgr")),
        ("d4r/vendor/_nvngx.dll", tiny_dll("core")),
        ("d4r/vendor/nvngx_dlss.dll", dlss.clone()),
        ("d4r/nvngx_dlss.dll", dlss),
        ("d4r/d4r_nvngx.log", "d4r-nvngx[8]: EvaluateFeature: OK\n".into()),
    ] {
        pc.write(&format!("game/{file}"), bytes);
    }
    (pc, before)
}

#[test]
fn it_uninstalls_as_it_is() {
    let (pc, before) = released();
    let run = pc.doctor();
    // The game has moved since.
    run.gate("game", "fail", &["\"route\":\"patched\"", "not this dist's", "lacks [Libraries] NvngxPath"]);
    run.gate("played", "skip", &["kept no count"]);
    pc.assert_uninstalls_to(&before);
}

#[test]
fn it_upgrades_on_the_patched_route_whatever_is_remembered() {
    let (pc, before) = released();
    pc.write("other/Other.exe", "");
    pc.install("other --from dl").gives(0, &[]);
    pc.install("game").gives(0, &["update d4r/_nvngx.dll", "as installed (has d4r's patches)"]);
    let ini = pc.text("game/OptiScaler.ini");
    assert!(ini.contains("Dx12Upscaler=dlss") && ini.contains("AllowExternalBackend=true"), "{ini}");
    assert!(pc.read("game/d4r/zluda/zluda.dll") == tiny_dll("zluda") && pc.has("game/d4r/hip/bin/amd_comgr_3.dll"));
    assert!(pc.text("game/d4r/d4r.ini").contains("Model=M"));
    pc.doctor().gate("game", "pass", &[]);
    pc.assert_uninstalls_to(&before);
}

#[test]
fn it_moves_to_the_stock_route_and_back() {
    let (pc, before) = released();
    pc.install("game --from dl").gives(0, &["update dxgi.dll", "remove d4r/_nvngx.dll"]);
    let ini = pc.text("game/OptiScaler.ini");
    assert!(
        ["Dx12Upscaler=d4r", "AllowExternalBackend=auto", "NvngxPath=auto"].iter().all(|key| ini.contains(key)),
        "{ini}"
    );
    assert!(!pc.has("game/d4r") && pc.text("game/custom/d4r/dlss/d4r.ini").contains("Model=M"));
    assert!(pc.read("game/custom/d4r/dlss/hip/bin/amdhip64_7.dll") == tiny_dll("hip"));
    pc.doctor().gate("game", "pass", &["\"route\":\"provider\""]);

    pc.write("patched/OptiScaler.dll", tiny_dll("OptiScaler d4r_WindowsBackendVersion"));
    pc.install("game --optiscaler patched").gives(0, &["remove plugins/d4r.asi"]);
    assert!(!pc.has("game/custom") && !pc.text("game/OptiScaler.ini").contains("=d4r"));
    pc.doctor().gate("game", "pass", &["\"route\":\"patched\""]);
    pc.assert_uninstalls_to(&before);
}

#[test]
fn edited_settings_move_along_and_outlast_an_uninstall() {
    let (pc, _) = released();
    pc.write("game/OptiScaler/libxess.dll", "");
    pc.write("game/d4r/d4r.ini", "[Kernels]\nFastMath=true");
    pc.install("game --from dl").gives(0, &[]);
    assert!(!pc.has("game/d4r"));
    pc.run("uninstall game").gives(0, &["d4r.ini, which is not as d4r left it"]);
    assert_eq!(pc.text(&format!("{PROVIDER}/d4r.ini")), "[Kernels]\nFastMath=true");
}

#[test]
fn a_stock_optiscaler_beside_it_takes_over() {
    let (pc, _) = released();
    pc.write("game/winmm.dll", pe::stock("mine"));
    pc.install("game").gives(0, &["restore dxgi.dll"]);
    pc.doctor().gate("game", "pass", &["as winmm.dll"]);
}

/// Under Wine, its hundreds of installs would take minutes.
#[cfg(unix)]
#[test]
fn a_move_that_is_killed_at_any_step_is_undone_or_finished() {
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    use d4r_tool::install::{Choices, Game, Plan, Search};

    /// Whether it was cut off.
    fn install(pc: &Pc, nth: usize) -> bool {
        let (mut choices, mut search, mut changes) = (Choices::default(), Search::default(), 0..);
        (choices.supplies.dist, search.from) = (Some(pc.0.path("dist")), vec![pc.0.path("opti")]);
        let plan = Plan::install_with(&Game::find(&pc.0.path("game")).unwrap(), &choices, &search).unwrap();
        let mut count = || {
            if changes.next() == Some(nth) {
                resume_unwind(Box::new(()));
            }
        };
        catch_unwind(AssertUnwindSafe(|| plan.apply(&mut count).unwrap())).is_err()
    }
    let files = |pc: &Pc| Vec::from_iter(pc.tree("game").into_iter().filter(|(path, _)| !path.contains("d4r-backup")));
    let moved = |nth| {
        let (pc, before) = released();
        pc.write("opti/OptiScaler.dll", pe::stock(""));
        let was_cut = install(&pc, nth);
        (pc, before, was_cut)
    };
    let uninstall =
        |pc: &Pc| Plan::uninstall(&Game::find(&pc.0.path("game")).unwrap()).unwrap().apply(&mut || ()).unwrap();
    let whole = files(&moved(usize::MAX).0);
    for nth in 0.. {
        let (pc, before, was_cut) = moved(nth);
        uninstall(&pc);
        assert_eq!(pc.tree("game"), before, "{nth}");
        let (pc, ..) = moved(nth);
        install(&pc, usize::MAX);
        assert_eq!(files(&pc), whole, "{nth}");
        uninstall(&pc);
        assert_eq!(pc.tree("game"), before, "{nth}");
        if !was_cut {
            return assert!(nth > 50, "{nth}");
        }
    }
}
