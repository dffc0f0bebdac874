//! ZLUDA's overlay files, compiled here and run against LLVM 22, the major version of ZLUDA's own.
#![cfg(target_os = "linux")]

#[path = "../../../../../overlay/zluda/zluda_cache/src/d4r.rs"]
mod cache;
#[path = "../../../../../overlay/zluda/llvm_zluda/src/d4r/mod.rs"]
mod d4r;
mod module;

use std::fs;
use std::process::Command;

use d4r_harness::{Process, output_of, repository};
use module::{Module, bitcode};

const CALLER: &str = "
    declare i32 @d4r_lane()
    define amdgpu_kernel void @kernel(ptr addrspace(1) %out) {
      %lane = call i32 @d4r_lane()
      store i32 %lane, ptr addrspace(1) %out
      ret void
    }";
const LIBRARY: &str = "
    define i32 @d4r_lane() alwaysinline {
      %lane = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
      ret i32 %lane
    }";

fn set_bitcode(bytes: &[u8]) -> u64 {
    // SAFETY: the pointer and the size are a slice's.
    unsafe { d4r::bitcode::d4r_zluda_set_bitcode(bytes.as_ptr(), bytes.len()) }
}

fn link(module: &Module) -> Result<(), String> {
    // SAFETY: `module` owns it.
    unsafe { d4r::bitcode::link(module.raw()) }
}

#[test]
fn the_bitcode_is_linked_only_where_it_is_called() {
    Process::new().run(|| {
        assert!(link(&Module::new(CALLER)).unwrap_err().contains("d4r_zluda_set_bitcode was not called"));
        assert_ne!(set_bitcode(&bitcode(LIBRARY)), 0);

        let caller = Module::new(CALLER);
        link(&caller).unwrap();
        let code = caller.compile();
        assert!(code.contains("v_mbcnt_lo_u32_b32") && !code.contains("s_swappc"), "{code}");

        let other = Module::new(&CALLER.replace("d4r_lane", "other_lane"));
        let before = other.text();
        link(&other).unwrap();
        assert_eq!(other.text(), before);

        let unknown = Module::new(&CALLER.replace("d4r_lane", "d4r_unknown"));
        assert!(link(&unknown).unwrap_err().contains("does not define"));
    });
}

/// ZLUDA links two modules of its own after ours, and LLVM warns if their layout is not the module's.
#[test]
fn the_bitcode_leaves_the_modules_data_layout_alone() {
    Process::new().run(|| {
        let layout = |module: &Module| module.text().lines().find(|line| line.contains("datalayout")).map(String::from);
        assert_ne!(set_bitcode(&bitcode(LIBRARY)), 0);
        let caller = Module::new(CALLER);
        caller.forget_layout();
        link(&caller).unwrap();
        assert!(layout(&caller).is_none() && layout(&Module::new(LIBRARY)).is_some());
    });
}

#[test]
fn the_first_bitcode_stays_and_has_its_hash() {
    Process::new().run(|| {
        // SAFETY: null is allowed.
        assert_eq!(unsafe { d4r::bitcode::d4r_zluda_set_bitcode(std::ptr::null(), 4) }, 0);
        assert_eq!(set_bitcode(b"; text"), 0);
        assert_eq!(set_bitcode(b"BC\xC0\xDEone"), 0xD341_0217_03F9_406C);
        assert_eq!(set_bitcode(b"BC\xC0\xDEtwo"), 0);
        assert_eq!(set_bitcode(b"BC\xC0\xDEone"), 0xD341_0217_03F9_406C);
    });
}

#[test]
fn damaged_bitcode_is_an_error_and_not_the_end_of_the_process() {
    Process::new().run(|| {
        assert_ne!(set_bitcode(&bitcode(LIBRARY)[..64]), 0);
        let error = link(&Module::new(CALLER)).unwrap_err();
        assert!(error.strip_prefix("cannot link d4r's bitcode: ").is_some_and(|cause| !cause.is_empty()), "{error}");
    });
}

#[test]
fn a_clashing_definition_is_an_error_that_names_it() {
    Process::new().run(|| {
        let twice = "\ndefine void @twice() { ret void }";
        assert_ne!(set_bitcode(&bitcode(&(LIBRARY.to_owned() + twice))), 0);
        assert!(link(&Module::new(&(CALLER.to_owned() + twice))).unwrap_err().contains("twice"));
    });
}

#[test]
fn image_wrappers_leave_no_call() {
    for (attributes, mode) in [("", "preserve-sign"), ("", "dynamic"), ("noinline optnone", "ieee")] {
        let module = Module::new(&format!(
            "define internal float @__llvm_amdgcn_image_load(i32 %x, <8 x i32> %image) {attributes} {{
               %texel = call float @llvm.amdgcn.image.load.1d(i32 1, i32 %x, <8 x i32> %image, i32 0, i32 0)
               ret float %texel
             }}
             define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %x, <8 x i32> %image) #0 {{
               %texel = call float @__llvm_amdgcn_image_load(i32 %x, <8 x i32> %image)
               store float %texel, ptr addrspace(1) %out
               ret void
             }}
             attributes #0 = {{ \"denormal-fp-math\"=\"{mode}\" }}"
        ));
        assert!(module.compile().contains("s_swappc"), "{mode} {attributes}: no call to begin with");
        // SAFETY: `module` owns it.
        unsafe { d4r::images::inline_wrappers(module.raw()) };
        let code = module.compile();
        assert!(code.contains("image_load") && !code.contains("s_swappc"), "{code}");
    }
}

/// In ZLUDA the files are private modules of 2021-edition libraries, one of which its DLL links.
#[test]
fn the_export_reaches_a_library_that_links_the_overlay() {
    let folder = tempfile::tempdir().unwrap();
    let overlay = repository().join("overlay/zluda");
    let (steps, cache) = (overlay.join("llvm_zluda/src/d4r/mod.rs"), overlay.join("zluda_cache/src/d4r.rs"));
    let inner = format!("#![allow(dead_code)] #[path = {steps:?}] mod d4r; #[path = {cache:?}] mod cache;");
    for (file, kind, text) in [("inner.rs", "rlib", inner.as_str()), ("outer.rs", "cdylib", "extern crate inner;")] {
        fs::write(folder.path().join(file), text).unwrap();
        let arguments = ["--edition=2021", "-Dwarnings", "-L.", "--crate-type", kind, file];
        output_of(Command::new("rustc").current_dir(&folder).args(arguments));
    }
    let arguments = ["--dynamic", "--defined-only", "libouter.so"];
    assert!(
        output_of(Command::new("llvm-nm-22").current_dir(&folder).args(arguments)).contains("d4r_zluda_set_bitcode")
    );
}

#[test]
fn only_a_usable_absolute_folder_moves_the_cache() {
    let process = Process::new();
    let root = process.folder().to_owned();
    process.run(|| {
        let chosen = |folder: &std::path::Path| {
            // SAFETY: this process runs only this test.
            unsafe { std::env::set_var("ZLUDA_CACHE_DIR", folder) };
            cache::chosen_database()
        };
        std::env::set_current_dir(&root).unwrap();
        let folder = root.join("new/cache");
        assert_eq!(chosen(&folder).as_deref(), folder.join("zluda2.db").to_str());
        assert!(folder.is_dir());

        fs::write(root.join("file"), "").unwrap();
        for unusable in ["".into(), "relative".into(), root.join("file/cache")] {
            assert_eq!(chosen(&unusable), None, "{unusable:?}");
        }
        assert!(!root.join("relative").exists());
    });
}
