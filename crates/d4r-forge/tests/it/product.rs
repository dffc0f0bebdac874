//! The forge as a product: its schema, its help, its completions, and how it talks to a terminal.

use std::path::Path;

use schemars::JsonSchema as Described;
use serde_json::{Value, json};

use crate::dist::of_files;
use crate::fixture::{FORGE, Sandbox};

type Spanned<T> = T;

/// The manifest's types again, with bare values and with the schema's derive.
#[expect(dead_code, reason = "only the shape is used")]
#[path = "../../src/manifest/raw.rs"]
mod raw;

#[test]
fn the_committed_schema_is_current() {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<raw::Manifest>().to_value();
    for (table, key) in [("Component", "kind"), ("Profile", "components")] {
        schema["definitions"][table]["anyOf"] = json!([{ "required": [key] }, { "required": ["extends"] }]);
    }
    let schema = format!("{schema:#}\n");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        return std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/manifest.schema.json"), schema).unwrap();
    }
    assert!(Sandbox::new().forge("schema").ok().out == schema, "run this test with UPDATE_SCHEMA=1, and commit");
}

#[test]
fn the_schema_accepts_our_manifests_and_refuses_mistakes() {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:manifest", Sandbox::new().forge("schema").ok().json()).unwrap();
    let schema = compiler.compile("urn:manifest", &mut schemas).unwrap();
    let is_valid = |text: &str| schemas.validate(&toml::from_str::<Value>(text).unwrap(), schema).is_ok();
    let read = |path| std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap();
    let (ours, example) = (read("manifest.toml"), read("examples/semver/manifest.toml"));
    assert!(is_valid(&ours) && is_valid(&example));
    for (right, wrong) in [
        ("sha256 =", "sha ="),
        ("\"cargo\"", "\"make\""),
        ("name =", "#"),
        ("kind =", "#"),
        ("format = 1", "format = '1'"),
    ] {
        assert!(!is_valid(&example.replace(right, wrong)), "{wrong}");
    }
}

#[test]
fn every_command_has_an_example_and_completions() {
    let sandbox = Sandbox::new();
    let help = sandbox.forge("--help").ok().out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"reproduce"), "{help}");
    let scripts =
        ["bash", "zsh", "fish", "powershell"].map(|shell| sandbox.forge(&format!("completions {shell}")).ok().out);
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        let help = sandbox.forge(&format!("{command} --help")).ok().out;
        assert!(help.split_once("Example").is_some_and(|(_, rest)| rest.contains(command)), "{help}");
        assert!(scripts.iter().all(|script| script.contains(command)), "{command}");
    }
    sandbox.write("completions.bash", &scripts[0]);
    let complete = "COMP_WORDS=(d4r-forge dist --al); COMP_CWORD=2; $(complete -p d4r-forge | grep -o \"_d4r[^ ]*\") \
                    d4r-forge --al dist; echo $COMPREPLY";
    assert_eq!(sandbox.sh(".", &format!("bash -c '. ./completions.bash; {complete}'")), "--allow-dirty");
}

#[test]
fn a_terminal_gets_bars_and_colour_and_a_pipe_plain_lines() {
    let sandbox = of_files("[component.slow]\nkind = 'command'\nrun = [['sleep', '0.5']]\ninputs = []");
    let on_terminal = |settings: &str| {
        sandbox
            .sh("p", &format!("rm -rf dist ../cache; TERM=xterm {settings} script -qec \"'{FORGE}' dist\" /dev/null"))
    };
    let (colour, erased_line) = ("\x1b[32m", "\x1b[2K");
    let shown = on_terminal("");
    assert!(shown.contains(colour) && shown.contains(erased_line), "{shown:?}");
    let shown = on_terminal("NO_COLOR=1");
    assert!(!shown.contains(colour) && !shown.contains("\x1b[0m") && shown.contains("packing"), "{shown:?}");
    let piped = sandbox.forge("dist").ok().says(&["packing demo-1.0-all"]);
    assert!(!(piped.err + &piped.out).contains(['\x1b', '\r']));
    assert_eq!(sandbox.forge("dist --quiet").ok().err, "");
}
