//! The rules of d4r's own manifest, on made-up files in the formats of NVIDIA's.

use crate::checks::release;
use crate::dist::of_files;
use crate::fixture::Sandbox;

const PTX: &str = "//\n// A module\n//\n\n.version 8.0\n.target sm_89\n.address_size 64\n";

/// A project of loose files under d4r's rules for forbidden content.
fn under_our_rules() -> Sandbox {
    let ours: toml::Table =
        std::fs::read_to_string(d4r_harness::repository().join("manifest.toml")).unwrap().parse().unwrap();
    let forbid = ours["release"]["forbid"].clone();
    of_files(&toml::toml! { [release] forbid = forbid }.to_string())
}

/// Builds a DLL that holds `data`, and these resources.
fn dll(sandbox: &Sandbox, name: &str, data: &[u8], resources: &str) {
    let bytes: Vec<String> = data.iter().map(u8::to_string).collect();
    sandbox.write("a.c", format!("const unsigned char data[] = {{{}}};", bytes.join(",")));
    sandbox.write("a.rc", format!("1 RCDATA {{ 0 }}\n{resources}"));
    let tool = "x86_64-w64-mingw32";
    sandbox.sh(".", &format!("{tool}-windres a.rc rc.o; {tool}-gcc -shared -s a.c rc.o -o p/files/{name}"));
}

#[test]
fn a_dll_that_only_mentions_the_formats_passes() {
    let sandbox = under_our_rules();
    let registry: Vec<u8> = r"SOFTWARE\NVIDIA Corporation\Global".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let words = format!("{PTX}.visible .entry probe(.param .u64 p) {{}}\0dltss_pwin_enc0_layer\0NVIDIA Corporation\0");
    dll(&sandbox, "nvcuda.dll", &[b"\x50\xED\x55\xBA\xB1\x43\x62\x46", words.as_bytes(), &registry].concat(), "");
    sandbox.sh("p/files", "cp nvcuda.dll d4r_nvngx.dll; zip -q both.zip *.dll");
    sandbox.write("p/files/notes.txt", "Modules start with `.version 8.0` and `.target sm_89`.\n");
    sandbox.write("a.comp", "#version 450\nvoid main() {}\n");
    sandbox.sh(".", "glslangValidator --quiet --target-env vulkan1.2 -g0 a.comp -o p/files/shader.spv");
    release(&sandbox).ok();
}

#[test]
fn each_kind_is_caught_under_another_name_and_inside_archives() {
    let sandbox = under_our_rules();
    let company = r#"1 VERSIONINFO { BLOCK "StringFileInfo" { BLOCK "040904B0" { VALUE "CompanyName", "NVIDIA" } } }"#;
    dll(&sandbox, "a.dll", b"x", company);
    let fatbin = [&b"\x50\xED\x55\xBA\x01\0\x10\0"[..], &64u64.to_le_bytes(), b"\x01\0\x01\x01\x40", &[0; 59]].concat();
    dll(&sandbox, "b.dll", &fatbin, "");
    dll(&sandbox, "c.dll", format!("{PTX}.visible .entry dltss_pwin_enc0_layer(\n\t.param .b8 p[176])").as_bytes(), "");
    sandbox.write("p/files/d.txt", PTX);
    sandbox.write("p/files/e.txt", "kernel dltss_pwin_enc0_layer\nlaunch 2 2 1 32 1 2 0\nargs 176\n");
    let mut random = fastrand::Rng::with_seed(1);
    let halves = (0..67264 / 2).flat_map(|_| (random.u16(0x1000..0x3C00) | random.u16(..2) << 15).to_le_bytes());
    let weights: Vec<u8> = halves.collect();
    sandbox.write("p/files/f.dat", &weights);
    sandbox.write("p/files/f.spv", [&b"\x03\x02\x23\x07"[..], &weights].concat());
    sandbox.write("p/files/g.so", [&b"\x7FELF\x02\x01\x01"[..], &[0; 9], b"\x02\0\xBE\0", &[0; 44]].concat());
    sandbox.write("p/files/NVNGX_DLSS.DLL", "text");
    sandbox.write("p/files/replay-000001-layer/notes", "text");
    sandbox.sh("p/files", "zip -qr ../in.zip .; tar -czf out.tgz -C .. in.zip");
    let mut run = release(&sandbox).exits(1);
    for (file, what) in [
        ("a.dll", "one of NVIDIA's libraries, by its content"),
        ("b.dll", "a fatbin, by its content"),
        ("c.dll", "DLSS's PTX, by its content"),
        ("d.txt", "PTX text, by its content"),
        ("e.txt", "a launch capture, by its content"),
        ("f.dat", "raw data, which may be NVIDIA's weights, by its content"),
        ("f.spv", "raw data, which may be NVIDIA's weights, by its content"),
        ("g.so", "a cubin, by its content"),
        ("NVNGX_DLSS.DLL", "one of NVIDIA's libraries, by its name"),
        ("replay-000001-layer/notes", "a launch capture, by its name"),
    ] {
        run = run.says(&[
            &format!("x/{file}: forbidden as {what}"),
            &format!("x/out.tgz/in.zip/{file}: forbidden as {what}"),
        ]);
    }
}
