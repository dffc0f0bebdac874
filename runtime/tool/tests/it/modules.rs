//! `d4r scan` on DLLs that MinGW links around fatbins from NVIDIA's tool, and `d4r ptx rewrite`.

use std::fs;
use std::process::Command;

use d4r_harness::{output_of, tool};
use d4r_ptx::{Identity, Options, image, rewrite};

use crate::fixture::Fixture;

const LAYER: &str = "dltss_pwin_enc0_layer";

fn module(name: &str, bytes: usize, body: &str) -> String {
    format!(
        ".version 8.7\n.target sm_89\n.address_size 64\n.entry {name}(.param .b8 p[{bytes}])\n{{\n{body}\nret;\n}}\n"
    )
}

/// Writes `dlss.dll`, and `N.fatbin` for each module. Gives their identities.
fn library(fixture: &Fixture, version: Option<&str>, modules: &[String]) -> Vec<Identity> {
    let run = |command: &mut Command| output_of(command.current_dir(fixture.path("")));
    let mut source = String::from(".data\n");
    let identities = modules.iter().enumerate().map(|(index, text)| {
        fs::write(fixture.path("module.ptx"), text).unwrap();
        let flags = ["-64", "--compress-mode=speed", "--image3=kind=ptx,sm=89,file=module.ptx"];
        run(Command::new(tool("cuda").join("bin/fatbinary")).args(flags).arg(format!("--create={index}.fatbin")));
        source += &format!(".balign 8\n.incbin \"{index}.fatbin\"\n");
        Identity::of(&image::unpack(&fs::read(fixture.path(&format!("{index}.fatbin"))).unwrap()).unwrap())
    });
    let identities = identities.collect();
    fs::write(fixture.path("data.s"), source).unwrap();
    let mut linker = Command::new("x86_64-w64-mingw32-gcc");
    if let Some(version) = version {
        fs::write(fixture.path("version.rc"), format!("1 VERSIONINFO FILEVERSION {version} BEGIN END")).unwrap();
        run(Command::new("x86_64-w64-mingw32-windres").args(["version.rc", "version.o"]));
        linker.arg("version.o");
    }
    run(linker.args(["-shared", "-nostdlib", "-Wl,-e0", "data.s", "-o", "dlss.dll"]));
    identities
}

fn list(fixture: &Fixture) -> Option<String> {
    fs::read_to_string(fixture.path("native/d4r-kernels.txt")).ok()
}

#[test]
fn a_known_version_gets_its_layers_listed_and_older_lines_stay() {
    let fixture = Fixture::new();
    let modules = [module("other", 8, "stmatrix.sync [a], b;"), module(LAYER, 176, "")];
    let first = library(&fixture, Some("310,9,1,0"), &modules);
    let texts = ["version 310.9.1.0", &first[0].to_string(), "other", "`stmatrix.sync` has no rewrite", LAYER];
    fixture.run("scan dlss.dll --out native").gives(0, &texts);
    let listed = list(&fixture).unwrap();
    assert_eq!(listed.lines().skip(1).collect::<Vec<_>>(), [format!("{LAYER} {}", first[1])]);

    fixture.edit("native/d4r-kernels.txt", |text| text.extend(b"# mine"));
    let second = library(&fixture, Some("310,7,0,3"), &[module(LAYER, 176, "trap;"), modules[1].clone()]);
    let report = fixture.run("scan dlss.dll --out native --format json").json();
    assert_eq!(report["modules"][0]["identity"], second[0].to_string());
    assert_eq!(report["modules"][0]["kernels"][0]["argument_bytes"], 176);
    assert_eq!(list(&fixture).unwrap(), format!("{listed}# mine\n{LAYER} {}\n", second[0]));

    fs::write(fixture.path("native/d4r-kernels.txt"), "my notes").unwrap();
    fixture.run("scan dlss.dll --out native").gives(1, &["d4r-kernels.txt: line 1"]);
    assert_eq!(list(&fixture).unwrap(), "my notes");
}

#[test]
fn an_unknown_version_or_size_is_listed_only_if_the_user_insists() {
    for (version, bytes, doubt) in
        [(Some("310,9,2,0"), 176, "310.9.2.0"), (None, 176, "no version"), (Some("310,9,1,0"), 184, "[184] bytes")]
    {
        let fixture = Fixture::new();
        let identity = library(&fixture, version, &[module(LAYER, bytes, "")])[0].to_string();
        fixture.run("scan dlss.dll --out native").gives(1, &[&identity, doubt, "--force"]);
        assert_eq!(list(&fixture), None);
        fixture.run("scan dlss.dll --out native --force").gives(0, &["warning", doubt]);
        assert!(list(&fixture).unwrap().contains(&identity));
    }
}

#[test]
fn other_files_get_no_list() {
    let fixture = Fixture::new();
    library(&fixture, None, &[module("other", 8, "")]);
    fixture.run("scan dlss.dll --out native").gives(0, &["other", "no list to write"]);
    fixture.edit("0.fatbin", |bytes| bytes[20] = 1);
    fixture.run("scan 0.fatbin --out native").gives(1, &["cannot read the fatbin at 0x0", "holds no PTX module"]);
    fixture.run("scan missing.dll").gives(1, &["cannot read missing.dll"]);
    assert_eq!(list(&fixture), None);
}

#[test]
fn a_file_of_ptx_text_is_scanned_as_one_module() {
    let fixture = Fixture::new();
    let scan = |bytes: &[u8]| {
        fs::write(fixture.path("module.ptx"), bytes).unwrap();
        fixture.run("scan module.ptx --out native")
    };
    let text = module("other", 8, "bfind.u32 a, b;");
    let identity = Identity::of(&text).to_string();
    for saved in [text.clone(), format!("\u{FEFF}{text}"), format!("{text}\0")] {
        scan(saved.as_bytes()).gives(0, &[&identity, "line 6: ZLUDA will drop `other`, as `bfind.u32`"]);
    }
    scan(text.replace('\n', "\r\n").as_bytes()).gives(0, &["line 6: ZLUDA will drop `other`"]);
    scan(text.replace('}', "").as_bytes()).gives(1, &["module.ptx", "line 9: the module ends inside a function"]);
    scan(&Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))).gives(1, &["nor as UTF-8 text"]);
    scan(b"Some notes.").gives(1, &["holds no PTX module"]);
    scan(module(LAYER, 176, "").as_bytes()).gives(1, &["it states no version"]);
    assert_eq!(list(&fixture), None);
}

#[test]
fn rewrite_prints_what_the_layer_hands_on() {
    let fixture = Fixture::new();
    let text = module("k", 8, "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {d, e}, {a, a}, {b}, {c, c};");
    library(&fixture, None, std::slice::from_ref(&text));
    fs::write(fixture.path("mma.bc"), "foobar").unwrap();
    for (flags, options) in [
        ("", Options::ZLUDA),
        ("--f16-reference", Options { exact_f16: true, ..Options::ZLUDA }),
        ("--nvidia", Options::NVIDIA),
        ("--no-f16-reference --bitcode mma.bc", Options { bitcode: Some(0x8594_4171_F739_67E8), ..Options::ZLUDA }),
    ] {
        let run = fixture.run(&format!("ptx rewrite module.ptx {flags}"));
        assert_eq!(run.gives(0, &[]).out, rewrite(&text, &options).unwrap().text);
    }
    fixture.run("ptx rewrite 0.fatbin --f16-reference").gives(0, &["__d4r_exact_step"]);

    fs::write(fixture.path("module.ptx"), module("k", 8, "txq.width.b32 w, [t];")).unwrap();
    fixture.run("ptx rewrite module.ptx").gives(1, &["ret;", "module.ptx: line 6: ZLUDA will drop `k`"]);
    fs::write(fixture.path("module.ptx"), module("k", 8, "lop3.b32 a, a, a, a, 7;\nmov.u64 t, %clock64;")).unwrap();
    fixture.run("ptx rewrite module.ptx").gives(1, &["d4r left out k", "line 7: ZLUDA will drop `k`, as `%clock64`"]);
    fixture.run("ptx rewrite data.s").gives(1, &["data.s: line 1"]);
}
