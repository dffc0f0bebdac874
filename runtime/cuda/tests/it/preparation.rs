//! The loader symbols, with a stand-in layer kernel that XORs its input with the first weight as it was prepared.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use d4r_harness::{output_of, repository};
use d4r_model::{Layer, Role, Shape, SplitMix64, TubeFlags};

use crate::client::*;
use crate::programs::*;

const NAME: &str = "dltss_pwin_dec5_layer";

fn compile_and_load(macros: &str) -> u64 {
    let (root, text) = (path_in("D4R_ZLUDA_NATIVE_DIR"), layer_module(Layer::from_entry(NAME).unwrap()));
    fs::create_dir_all(&root).unwrap();
    let flags = format!(
        "-x hip --offload-arch=gfx1201 --offload-device-only --no-gpu-bundle-output -nogpuinc -nogpulib -std=c++17 -O3
         -mcode-object-version=5 -Ikernels/common testkit/standins/hip/kernels/copy_layer.hip -DNAME={NAME} -DPREP -DMASK
         {macros} -o"
    );
    let mut clang = Command::new("clang-22");
    output_of(clang.current_dir(repository()).args(flags.split_whitespace()).arg(root.join(format!("{NAME}.hsaco"))));
    allow(NAME, &text);
    kernel(load(&text).unwrap(), NAME).unwrap()
}

#[test]
fn preparation_follows_the_key_and_the_memory_behind_it() {
    machine().run(|| {
        start();
        let (function, layer) = (compile_and_load("-DKEY_AT=65 -DGRID_X=2"), Layer::from_entry(NAME).unwrap());
        let (shape, size) = (Shape::new(8, 16, 0, 0), 8 * 16 * 320);
        let [spare, first, second] = [0, 1, 2].map(|byte| upload(&[byte; 4]));
        let (input, output) = (upload(&vec![0x10; size]), upload(&vec![0; size]));
        // The caller's grid and z are too small, so the output is whole only if the symbols replace them.
        let run = |weights| {
            let addresses = BTreeMap::from([(Role::Input, input), (Role::Output, output), (Role::Weights, weights)]);
            let block = layer.parameters(shape, &addresses, TubeFlags::default(), &mut SplitMix64::new(1));
            let before = hip_launches();
            assert_eq!(launch(function, [1; 3], [32, 1, 1], &block), 0);
            let found = download(output, size);
            assert!(found.iter().all(|&byte| byte == found[0]));
            (found[0], hip_launches() - before)
        };
        assert_eq!([first, first, second, second].map(run), [(0x11, 2), (0x11, 1), (0x12, 2), (0x12, 1)]);
        ok!(cuMemcpyHtoDAsync(first, [4_u8; 4].as_ptr(), 4, 0));
        assert_eq!(run(second), (0x12, 1));
        ok!(cuMemcpyHtoDAsync(second, [8_u8; 4].as_ptr(), 4, 0));
        assert_eq!([second, second].map(run), [(0x18, 2), (0x18, 1)]);
        ok!(cuMemFree(spare));
        assert_eq!((run(second), counts()), ((0x18, 2), [8, 0]));

        compile_and_load("-DKEY_AT=170");
        assert_logged("preparation key lies outside the arguments");
    });
}
