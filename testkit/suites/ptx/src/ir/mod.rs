//! LLVM IR that matches PTX as ZLUDA's does: a stack slot for each register, and a few operations for each instruction.
//!
//! It knows only what our rewrites emit, and panics on anything else. It has no strict mode, and ZLUDA's own routines
//! (`tex`, the f32 matrix step, FP8 conversions) become a mark that costs nothing.

mod instructions;
mod operands;
mod tools;

use std::collections::HashMap;

use self::operands::Type;
pub use self::tools::{Code, HostKernel, Zluda};

/// What the IR is for.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// A card, in a kernel that flushes f32's subnormals.
    Gfx1201,
    /// One thread on this machine, which counts its PTX instructions. External functions give zeros.
    Host,
}

struct Signature {
    result: Option<Type>,
    arguments: Vec<Type>,
}

/// By name, each register's slot and type.
type Registers = HashMap<String, (String, Type)>;

struct Writer {
    target: Target,
    module: String,
    functions: HashMap<String, Signature>,
    /// For each open scope: its number, and its registers' slots.
    scopes: Vec<(usize, Registers)>,
    /// The open function's slots, its code, and the register that it returns.
    slots: String,
    code: String,
    result: Option<String>,
    /// Each label's name and its scope's number.
    labels: Vec<(String, usize)>,
    last_number: usize,
}

enum Statement<'a> {
    Open,
    Close,
    Label(&'a str),
    /// With its `;`, or a function's header with its `{`.
    Other(&'a str),
}

fn statements(mut text: &str) -> Vec<Statement<'_>> {
    let mut all = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let word = text.split(|letter: char| letter.is_whitespace() || letter == ';').next().unwrap_or(text);
        let is_header = [".entry", ".func", ".visible"].contains(&word);
        let (length, statement) = match first {
            '{' => (1, Statement::Open),
            '}' => (1, Statement::Close),
            _ if word.ends_with(':') => (word.len(), Statement::Label(word.trim_end_matches(':'))),
            _ => {
                let length = text.find(if is_header { '{' } else { ';' }).expect("the statement ends") + 1;
                (length, Statement::Other(&text[..length]))
            }
        };
        all.push(statement);
        text = &text[length..];
    }
    all
}

/// The type and the names of `.reg .v2 .b32 a, b`.
fn declaration(text: &str) -> (Type, Vec<&str>) {
    let (words, names): (Vec<_>, _) =
        text.split([' ', ',', ';']).filter(|word| !word.is_empty()).partition(|word| word.starts_with('.'));
    (Type::of(&Vec::from_iter(words.iter().map(|word| &word[1..]))), names)
}

fn translate(ptx: &str, target: Target) -> String {
    let is_header = |line: &&str| [".version", ".target", ".address_size"].iter().any(|word| line.starts_with(word));
    let lines = ptx.lines().filter(|line| !is_header(line)).map(|line| line.split("//").next().unwrap_or(line));
    let text = lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let statements = statements(&text);
    let mut writer = Writer {
        target,
        module: String::from(if target == Target::Host { HOST } else { GFX1201 }),
        functions: HashMap::new(),
        scopes: Vec::new(),
        slots: String::new(),
        code: String::new(),
        result: None,
        labels: labels(&statements),
        last_number: 0,
    };
    for (number, statement) in statements.iter().enumerate() {
        match *statement {
            Statement::Open => writer.scopes.push((number, HashMap::new())),
            Statement::Close => writer.close(),
            Statement::Label(name) => {
                let label = writer.label(name);
                writer.code += &format!("br label %{label}\n{label}:\n");
            }
            Statement::Other(text) if text.contains(".func") || text.contains(".entry") => {
                writer.function(text, number)
            }
            Statement::Other(text) if text.starts_with(".reg") => writer.declare(text),
            Statement::Other(text) if text.starts_with('.') => {}
            Statement::Other(text) => writer.instruction(text.trim_end_matches(';')),
        }
    }
    writer.module
}

const GFX1201: &str = r#"target triple = "amdgcn-amd-amdhsa"
@__oclc_ISA_version = linkonce_odr hidden addrspace(4) constant i32 12001
@__d4r_null_image = protected addrspace(1) externally_initialized global [128 x i8] zeroinitializer, align 32
@shared = internal addrspace(3) global [4096 x i8] poison, align 16
attributes #0 = { "amdgpu-flat-work-group-size"="1,256" "denormal-fp-math-f32"="preserve-sign" "amdgpu-ieee"="false" }
attributes #1 = { "denormal-fp-math"="dynamic" }
"#;
const HOST: &str = "@executed = global i64 0
@__d4r_null_image = internal addrspace(1) global [128 x i8] zeroinitializer, align 32
@shared = internal addrspace(3) global [4096 x i8] zeroinitializer, align 16
attributes #0 = { nounwind }
attributes #1 = { nounwind }
";

/// A scope has the number of the statement that opens it.
fn labels(statements: &[Statement]) -> Vec<(String, usize)> {
    let (mut open, mut labels) = (Vec::new(), Vec::new());
    for (number, statement) in statements.iter().enumerate() {
        match statement {
            Statement::Other(text) if !text.ends_with('{') => {}
            Statement::Open | Statement::Other(_) => open.push(number),
            Statement::Close => _ = open.pop(),
            Statement::Label(name) => labels.push((name.to_string(), *open.last().expect("it is in a function"))),
        }
    }
    labels
}

impl Writer {
    fn fresh(&mut self) -> String {
        self.last_number += 1;
        format!("v{}", self.last_number)
    }

    /// Appends an operation, and gives its value.
    fn value(&mut self, operation: &str) -> String {
        let name = format!("%{}", self.fresh());
        self.code += &format!("{name} = {operation}\n");
        name
    }

    fn label(&self, name: &str) -> String {
        let has_it = |scope: &usize| self.labels.iter().any(|(label, own)| label == name && own == scope);
        format!("{name}.{}", self.scopes.iter().rev().map(|scope| scope.0).find(has_it).expect("the label exists"))
    }

    fn declare(&mut self, text: &str) {
        let (kind, names) = declaration(text);
        for name in names {
            match name.trim_end_matches('>').split_once('<') {
                Some((stem, count)) => {
                    (0..count.parse().expect("a count"))
                        .for_each(|at: u32| self.register(&format!("{stem}{at}"), kind));
                }
                None => self.register(name, kind),
            }
        }
    }

    fn register(&mut self, name: &str, kind: Type) {
        let (slot, space) = (format!("%{}", self.fresh()), if self.target == Target::Host { 0 } else { 5 });
        self.slots += &format!("{slot} = alloca {kind}, addrspace({space})\n");
        let pointer = format!("ptr addrspace({space}) {slot}");
        self.scopes.last_mut().expect("it is in a function").1.insert(name.into(), (pointer, kind));
    }

    fn function(&mut self, header: &str, number: usize) {
        let parts: Vec<_> = header.split(['(', ')']).collect();
        let (result, name, list) = match parts[..] {
            [_, result, name, list, _] => (Some(declaration(result)), name.trim(), list),
            [start, list, _] => (None, start.rsplit(' ').next().expect("it has a name"), list),
            _ => panic!("cannot read `{header}`"),
        };
        let parameters: Vec<_> = list.split(',').map(declaration).collect();
        let signature = Signature {
            result: result.as_ref().map(|(kind, _)| *kind),
            arguments: parameters.iter().map(|(kind, _)| *kind).collect(),
        };
        let returns = signature.result.map_or("void".into(), |kind| kind.to_string());
        let list = Vec::from_iter(signature.arguments.iter().zip(0..).map(|(kind, at)| format!("{kind} %a{at}")));
        let head = format!("{returns} @{name}({})", list.join(", "));
        self.functions.insert(name.into(), signature);
        self.module += &match (header.contains(".entry"), header.ends_with('{'), self.target) {
            (true, _, Target::Gfx1201) => format!("define amdgpu_kernel {head} #0 {{\n"),
            (true, _, Target::Host) => format!("define {head} #0 {{\n"),
            (_, true, _) => format!("define internal {head} #1 {{\n"),
            (_, false, Target::Gfx1201) => format!("declare hidden {head}\n"),
            _ if result.is_none() => format!("define internal {head} {{ ret void }}\n"),
            _ => format!("define internal {head} {{ ret {returns} zeroinitializer }}\n"),
        };
        if header.ends_with('{') {
            self.scopes.push((number, HashMap::new()));
            result.iter().chain(&parameters).for_each(|(kind, names)| self.register(names[0], *kind));
            for ((kind, names), at) in parameters.iter().zip(0..) {
                self.write(names[0], &format!("%a{at}"), *kind);
            }
            self.result = result.map(|(_, names)| names[0].into());
        }
    }

    fn close(&mut self) {
        self.scopes.pop();
        if self.scopes.is_empty() {
            let [slots, code] = [&mut self.slots, &mut self.code].map(std::mem::take);
            self.module += &format!("{slots}{code}unreachable\n}}\n");
        }
    }
}
