//! The checks before a release, each shown passing and failing.

use crate::dist::{ZIP, of_files};
use crate::fixture::{Run, Sandbox};

const MINGW: &str = "x86_64-w64-mingw32-gcc";

#[track_caller]
pub fn release(sandbox: &Sandbox) -> Run {
    sandbox.forge("build").ok();
    sandbox.forge("dist")
}

const FORBID: &str = r#"
[[release.forbid]]
what = "a secret"
names = ["secret*.key"]
content = ['BEGIN\x00SECRET', 'END']
unless = ['\Aexample']
sha256 = ["2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"]
except = ["x/samples/**"]
"#;

#[test]
fn forbidden_files_are_known_by_name_content_or_hash() {
    let sandbox = of_files(FORBID);
    sandbox.write("p/files/half", "BEGIN\0SECRET");
    sandbox.write("p/files/cancelled", "example BEGIN\0SECRET END");
    sandbox.write("p/files/samples/secret.key", "BEGIN\0SECRET END");
    release(&sandbox).ok();
    sandbox.remove("p/dist");
    sandbox.write("p/files/deep/SECRET-1.KEY", "");
    sandbox.write("p/files/renamed", format!("END{}BEGIN\0SECRET", " ".repeat(1 << 20)));
    sandbox.write("p/files/greeting", "hello");
    release(&sandbox).exits(1).says(&[
        "3 problems",
        "x/deep/SECRET-1.KEY: forbidden as a secret, by its name",
        "x/renamed: forbidden as a secret, by its content at byte 1048579",
        "x/greeting: forbidden as a secret, by its hash",
    ]);
    assert!(!sandbox.has(&format!("p/{ZIP}")));
}

#[test]
fn forbidden_files_are_found_inside_nested_archives() {
    let sandbox = of_files(FORBID);
    sandbox.write("in/inner", format!("{}BEGIN\0SECRET END", "filler ".repeat(100)));
    sandbox.write("in/secret.key", "");
    sandbox.sh(
        "in",
        "zip -q a.zip inner; tar -V label -cJf b.tar.xz a.zip; tar --zstd -cf ../p/files/c.dat b.tar.xz
        bzip2 -c inner > ../p/files/d.bz2; gzip -c secret.key > ../p/files/secret.key.gz
        zip -qP word ../p/files/locked.zip inner; head -c 60 a.zip > ../p/files/cut.zip
        printf '7z\\274\\257\\047\\034' > ../p/files/e.7z",
    );
    release(&sandbox).exits(1).says(&[
        "x/c.dat/b.tar.xz/a.zip/inner: forbidden",
        "x/d.bz2/d: forbidden",
        "x/secret.key.gz/secret.key: forbidden as a secret, by its name",
        "x/locked.zip: cannot be looked into",
        "x/cut.zip: cannot be looked into",
        "x/e.7z: cannot be looked into",
    ]);
}

#[test]
fn an_archive_that_unpacks_past_the_limit_is_refused() {
    let sandbox = of_files(&format!("[limits]\ntotal-bytes = 100000\n{FORBID}"));
    sandbox.sh("p", "head -c 200000 /dev/zero | gzip > files/zeros.gz");
    release(&sandbox).exits(1).says(&["x/zeros.gz: cannot be looked into", "total-bytes"]);
}

#[test]
fn a_dll_s_imports_must_be_met_and_its_exports_exist() {
    let rules = "exports = { 'x/main.dll' = ['entry'] }\n[release]\nsystem-libraries = ['kernel32.dll', 'msvcrt.*']";
    let sandbox = of_files(rules);
    sandbox.write("dep.c", "int NAME(void) { return 1; }");
    sandbox.write("main.c", "int NEED(void); int NAME(void) { return NEED(); }");
    let compile = |arguments: &str| sandbox.sh(".", &format!("{MINGW} -shared -s {arguments}"));
    compile("-DNAME=dep dep.c -o p/files/libdep.dll");
    compile("-DNAME=entry -DNEED=dep main.c p/files/libdep.dll -o p/files/main.dll");
    release(&sandbox).ok();
    compile("-DNAME=other dep.c -o p/files/libdep.dll");
    release(&sandbox).exits(1).says(&["x/main.dll: imports dep, which the dist's libdep.dll lacks"]);
    sandbox.remove("p/files/libdep.dll");
    release(&sandbox).exits(1).says(&["x/main.dll: imports libdep.dll, which is neither in the dist nor a system"]);
    compile("-DNAME=renamed -DNEED=InitCommonControls main.c -lcomctl32 -o p/files/main.dll");
    release(&sandbox).exits(1).says(&["imports COMCTL32.dll", "x/main.dll: does not export entry"]);
    sandbox.write("p/files/main.dll", "version https://git-lfs");
    release(&sandbox).exits(1).says(&["x/main.dll: is not a Windows program", "no such library"]);
}

#[test]
fn elf_libraries_are_held_to_the_same_rules() {
    let sandbox = of_files("exports = { 'x/a.so' = ['root', 'hidden'] }\n[release]\nsystem-libraries = ['libc.so.*']");
    sandbox.write("a.c", "double cbrt(double); static int hidden; double root(double x) { return cbrt(x) + hidden; }");
    sandbox.sh(".", "cc -shared -fPIC a.c -lm -o p/files/a.so");
    release(&sandbox).exits(1).says(&["2 problems", "x/a.so: imports libm.so.6", "does not export hidden"]);
}

#[test]
fn each_target_needs_every_kernel_built_for_it() {
    let rules = "[[release.code-objects]]\nfolder = 'x/{target}'\ntargets = ['gfx1200', 'gfx1201']\n";
    let sandbox = of_files(rules);
    release(&sandbox).exits(1).says(&["x/gfx1200/*.hsaco: is missing", "x/gfx1201/*.hsaco: is missing"]);
    sandbox.write("k.cl", "kernel void k() {}");
    sandbox.sh(
        ".",
        "for gpu in gfx1200 gfx1201; do
            mkdir -p p/files/$gpu/fast
            clang-22 -target amdgcn-amd-amdhsa -mcpu=$gpu -nogpulib k.cl -o p/files/$gpu/k.hsaco
            cp p/files/$gpu/k.hsaco p/files/$gpu/fast
        done",
    );
    release(&sandbox).ok();
    // A target number that the forge does not know falls back on the metadata.
    sandbox.sh("p/files", r"printf '\177' | dd of=gfx1201/k.hsaco bs=1 seek=48 conv=notrunc");
    release(&sandbox).ok();
    sandbox.sh("p/files", "cp gfx1201/fast/k.hsaco gfx1200; rm gfx1200/fast/k.hsaco; echo > gfx1201/k.hsaco");
    release(&sandbox).exits(1).says(&[
        "3 problems",
        "x/gfx1200/k.hsaco: is built for gfx1201, but lies in the folder of gfx1200",
        "x/gfx1200/fast/k.hsaco: is missing, and gfx1200 needs it",
        "x/gfx1201/k.hsaco: is not an AMD GPU code object",
    ]);
    sandbox.write("p/manifest.toml", sandbox.read("p/manifest.toml").replace(rules, ""));
    release(&sandbox).exits(1).says(&["2 problems", "is built for gfx1201"]);
}

#[test]
fn build_paths_and_the_user_s_name_are_found() {
    let sandbox = of_files("");
    let root = sandbox.path("p").display().to_string();
    sandbox.write("p/files/narrow", format!("at{root}/main.c"));
    sandbox.write("p/files/wide", root.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.write("p/files/stamp", "built by marguerite.");
    sandbox.write("p/files/words", "the root of marguerites");
    sandbox.write("p/files/host", "by root@machine");
    sandbox.forge("dist").ok().says(&["warning: x/narrow: holds the build path"]);
    sandbox.declare("[release]\nbuild-paths = 'deny'");
    let paths = ["3 problems", "x/narrow: holds the build path", "x/wide: holds the build path"];
    sandbox.forge_with(&[("USER", "marguerite")], "dist").exits(1).says(&paths).says(&["x/stamp: holds the user name"]);
    sandbox.forge_with(&[("USER", "root")], "dist").exits(1).says(&paths).says(&["x/host: holds the user name root"]);
    sandbox.declare("build-paths-except = ['narrow', 'wide']");
    sandbox.forge("dist").ok();
}

#[test]
fn names_must_differ_in_more_than_case() {
    let sandbox = of_files("");
    ["README", "Bin/a", "bin/b", "É", "é"].iter().for_each(|name| sandbox.write(&format!("p/files/{name}"), ""));
    let twins = ["x/readme: differs from x/README", "x/bin: differs from x/Bin", "x/é: differs from x/É"];
    release(&sandbox).exits(1).says(&twins);
}

#[test]
fn a_wrong_rule_is_shown_at_its_line() {
    for (rules, message) in [
        ("[[release.forbid]]\nwhat = 'x'", "can match nothing"),
        ("[[release.forbid]]\nwhat = 'x'\ncontent = ['(']", "not a regular expression"),
        ("[[release.forbid]]\nwhat = 'x'\nnames = ['[']", "not a glob"),
        ("[[release.code-objects]]\ntargets = ['gfx1200']\nfolder = 'k'", "must hold `{target}`"),
        ("[[release.code-objects]]\ntargets = ['gfx1200']\nprofiles = ['none']", "no profile `none`"),
        ("[release]\nbuild-paths = 'denied'", "did you mean `deny`?"),
        ("license = 'the GPL'", "not an SPDX expression"),
    ] {
        of_files(rules).forge("dist").exits(2).says(&[message, "manifest.toml:"]);
    }
}
