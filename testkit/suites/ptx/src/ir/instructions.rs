//! Each instruction's operations.

use super::operands::{Type, inside, split};
use super::{Target, Writer};

const BIT: Type = Type::integer(1);
const WORD: Type = Type::integer(32);

/// Operations on sources of the instruction's type `T`, which are `$1` and so on. `$0` is the operation before.
fn operations(name: &str, words: &[&str], kind: Type, target: Target) -> &'static [&'static str] {
    let (has, is_host) = (|word| words.contains(&word), target == Target::Host);
    match (name, kind.letter) {
        ("mov", _) => &["bitcast T $1 to T"],
        ("add", 'f') if has("rz") && !is_host => &[
            "call void @llvm.amdgcn.s.setreg(i32 2049, i32 3)",
            "fadd T $1, $2",
            "call void @llvm.amdgcn.s.setreg(i32 2049, i32 0)",
        ],
        ("add", 'f') => &["fadd T $1, $2"],
        ("sub", 'f') => &["fsub T $1, $2"],
        ("mul", 'f') => &["fmul T $1, $2"],
        ("div", 'f') if has("approx") => &["fdiv afn arcp T $1, $2"],
        ("div", 'f') => &["fdiv T $1, $2"],
        ("fma", _) if has("sat") => &[
            "call T @llvm.fma(T $1, T $2, T $3)",
            "call T @llvm.maxnum(T $0, T 0.0)",
            "call T @llvm.minnum(T $0, T 1.0)",
        ],
        ("fma", _) => &["call T @llvm.fma(T $1, T $2, T $3)"],
        ("max", 'f') if has("NaN") => &["call T @llvm.maximum(T $1, T $2)"],
        ("min", 'f') if has("NaN") => &["call T @llvm.minimum(T $1, T $2)"],
        ("max", 'f') => &["call T @llvm.maxnum(T $1, T $2)"],
        ("min", 'f') => &["call T @llvm.minnum(T $1, T $2)"],
        ("abs", 'f') => &["call T @llvm.fabs(T $1)"],
        ("copysign", _) => &["call T @llvm.copysign(T $2, T $1)"],
        ("rcp", _) if is_host => &["fdiv T 1.0, $1"],
        ("rcp", _) => &["call T @llvm.amdgcn.rcp(T $1)"],
        ("ex2", _) => &["call T @llvm.exp2(T $1)"],
        ("max", 's') => &["call T @llvm.smax(T $1, T $2)"],
        ("min", 's') => &["call T @llvm.smin(T $1, T $2)"],
        ("add", _) => &["add T $1, $2"],
        ("sub", _) => &["sub T $1, $2"],
        ("mul", _) => &["mul T $1, $2"],
        ("mad", _) => &["mul T $1, $2", "add T $0, $3"],
        ("and", _) => &["and T $1, $2"],
        ("or", _) => &["or T $1, $2"],
        ("xor", _) => &["xor T $1, $2"],
        ("not", _) => &["xor T $1, -1"],
        ("bfe", 's') => &["call T @llvm.amdgcn.sbfe(T $1, T $2, T $3)"],
        ("bfe", _) => &["call T @llvm.amdgcn.ubfe(T $1, T $2, T $3)"],
        ("shfl", _) if is_host => &["bitcast T $1 to T"],
        ("shfl", _) => &["shl T $2, 2", "call T @llvm.amdgcn.ds.bpermute(T $0, T $1)"],
        _ => panic!("there is no IR for `{name}`"),
    }
}

impl Writer {
    pub(super) fn instruction(&mut self, text: &str) {
        if self.target == Target::Host {
            self.value("atomicrmw add ptr @executed, i64 1 monotonic");
        }
        let Some((guard, rest)) = text.strip_prefix('@').and_then(|text| text.split_once(' ')) else {
            return self.unguarded(text);
        };
        let (condition, taken, after) = (self.read(guard.trim_start_matches('!'), BIT), self.fresh(), self.fresh());
        let (yes, no) = if guard.starts_with('!') { (&after, &taken) } else { (&taken, &after) };
        self.code += &format!("br i1 {condition}, label %{yes}, label %{no}\n{taken}:\n");
        self.unguarded(rest);
        self.code += &format!("br label %{after}\n{after}:\n");
    }

    fn leave(&mut self, how: &str) {
        let unreached = self.fresh();
        self.code += &format!("{how}\n{unreached}:\n");
    }

    fn unguarded(&mut self, text: &str) {
        let (form, list) = text.split_once(' ').unwrap_or((text, ""));
        let (words, operands) = (Vec::from_iter(form.split('.')), split(list));
        let (name, kind, has) = (words[0], Type::of(&words[1..]), |word| words.contains(&word));
        let (value, kind) = match (name, &operands[..]) {
            ("bra", [label]) => return self.leave(&format!("br label %{}", self.label(label))),
            ("ret", _) => return self.give_back(),
            ("call", _) => return self.call(&operands),
            ("st" | "cp", _) => return self.store(&words, &operands),
            ("tex" | "mma", _) => return self.routine(&operands),
            ("cvt", _) if form.contains("e4m3") || form.contains("e5m2") => return self.routine(&operands),
            ("cvt", _) => self.convert(&words, &operands[1..]),
            ("ld", [_, from]) if has("param") => (self.read(from, kind), kind),
            ("ld", [_, from]) => {
                let (pointer, volatile) =
                    (self.pointer(from, has("shared")), if has("volatile") { "volatile" } else { "" });
                (self.value(&format!("load {volatile} {kind}, {pointer}")), kind)
            }
            ("atom", [_, at, addend]) => {
                let (pointer, addend) = (self.pointer(at, has("shared")), self.read(addend, kind));
                (
                    self.value(&format!(
                        "atomicrmw add {pointer}, {kind} {addend} syncscope(\"{}\") monotonic",
                        self.scope()
                    )),
                    kind,
                )
            }
            ("setp", _) => (self.compare(&words, &operands[1..]), BIT),
            ("selp", [_, yes, no, condition]) => {
                let (yes, no, condition) = (self.read(yes, kind), self.read(no, kind), self.read(condition, BIT));
                (self.value(&format!("select i1 {condition}, {kind} {yes}, {kind} {no}")), kind)
            }
            ("shl" | "shr", [_, value, amount]) => (self.shift(name, kind, value, amount), kind),
            ("bfe", _) if self.target == Target::Host => (self.field(kind, &operands[1..]), kind),
            ("prmt", [_, low, high, choice]) => (self.permute(low, high, choice), WORD),
            _ => {
                let kind = if has("wide") { Type::integer(64) } else { kind };
                (self.compute(operations(name, &words, kind, self.target), kind, &operands[1..]), kind)
            }
        };
        self.write(operands[0], &value, kind);
    }

    fn scope(&self) -> &'static str {
        if self.target == Target::Host { "singlethread" } else { "agent" }
    }

    fn compute(&mut self, operations: &[&str], kind: Type, sources: &[&str]) -> String {
        let mut values = vec![String::new()];
        values.extend(sources.iter().map(|source| self.read(source, kind)));
        for operation in operations {
            let fill = |text: String, (value, at): (&String, u32)| text.replace(&format!("${at}"), value);
            let operation = values.iter().zip(0..).fold(operation.replace('T', &kind.to_string()), fill);
            match operation.starts_with("call void") {
                true => self.code += &(operation + "\n"),
                false => values[0] = self.value(&operation),
            }
        }
        values.swap_remove(0)
    }

    fn give_back(&mut self) {
        let Some(name) = self.result.clone() else { return self.leave("ret void") };
        let (_, kind) = self.slot(&name).expect("it is declared");
        let value = self.read(&name, kind);
        self.leave(&format!("ret {kind} {value}"));
    }

    fn call(&mut self, operands: &[&str]) {
        let [results @ .., name, list] = operands else { panic!("a call has arguments") };
        let (result, kinds) = (self.functions[*name].result, self.functions[*name].arguments.clone());
        let pass = |(argument, kind): (&str, Type)| format!("{kind} {}", self.read(argument, kind));
        let list = Vec::from_iter(inside(list).into_iter().zip(kinds).map(pass)).join(", ");
        match result {
            Some(kind) => {
                let value = self.value(&format!("call {kind} @{name}({list})"));
                self.write(results[0], &value, kind);
            }
            None => self.code += &format!("call void @{name}({list})\n"),
        }
    }

    fn store(&mut self, words: &[&str], operands: &[&str]) {
        let (value, kind) = match operands {
            [] => return,
            [_, from, bytes] => {
                let kind = Type::integer(8 * bytes.parse::<u32>().expect("a size"));
                let pointer = self.pointer(from, false);
                (self.value(&format!("load {kind}, {pointer}, align {bytes}")), kind)
            }
            _ => (self.read(operands[1], Type::of(words)), Type::of(words)),
        };
        let pointer = self.pointer(operands[0], words.contains(&"shared"));
        self.code += &format!("store volatile {kind} {value}, {pointer}\n");
    }

    /// Each result depends on every source, at no cost.
    fn routine(&mut self, operands: &[&str]) {
        let sources = operands[1..].iter().flat_map(|operand| inside(operand)).flat_map(inside);
        let sources: Vec<_> = sources.map(|source| format!("i32 {}", self.read(source, WORD))).collect();
        for (index, result) in inside(operands[0]).into_iter().enumerate() {
            let (mark, constraints) = (if index == 0 { "routine" } else { "" }, ",v".repeat(sources.len()));
            let call = format!("call i32 asm sideeffect \"; {mark}\", \"=v{constraints}\"({})", sources.join(", "));
            let value = if self.target == Target::Host { "0".into() } else { self.value(&call) };
            self.write(result, &value, WORD);
        }
    }

    fn convert(&mut self, words: &[&str], sources: &[&str]) -> (String, Type) {
        let [.., to, from] = words else { panic!("a conversion has two types") };
        let (to, from) = (Type::of(&[to]), Type::of(&[from]));
        let (from, mut value) = match sources {
            [high, low] => {
                (Type { lanes: 2, ..from }, self.read(&format!("{{{low}, {high}}}"), Type { lanes: 2, ..from }))
            }
            _ => (from, self.read(sources[0], from)),
        };
        for (word, function) in [("rzi", "trunc"), ("rmi", "floor")] {
            if words.contains(&word) {
                value = self.value(&format!("call {from} @llvm.{function}({from} {value})"));
            }
        }
        let operation = match (from.letter, to.letter) {
            ('f', 'f') if from == to => return (value, to),
            ('f', 'f') => ["fptrunc", "fpext"][usize::from(to.bits > from.bits)],
            ('f', 's') => return (self.value(&format!("call {to} @llvm.fptosi.sat({from} {value})")), to),
            ('s', 'f') => "sitofp",
            ('u', 'f') => "uitofp",
            ('u', 'u') => return (self.cast(&value, from, to), to),
            _ => panic!("there is no IR for {words:?}"),
        };
        (self.value(&format!("{operation} {from} {value} to {to}")), to)
    }

    fn compare(&mut self, words: &[&str], sources: &[&str]) -> String {
        let (kind, test) = (Type::of(words), words[1]);
        let operation = match (kind.letter, test) {
            ('f', "nan") => "fcmp uno".into(),
            ('f', _) => test.strip_suffix('u').map_or(format!("fcmp o{test}"), |test| format!("fcmp u{test}")),
            (_, "eq" | "ne") => format!("icmp {test}"),
            (letter, _) => format!("icmp {letter}{test}"),
        };
        let outcome = self.compute(&[&format!("{operation} T $1, $2")], kind, &sources[..2]);
        let Some(other) = sources.get(2) else { return outcome };
        let other = self.read(other, BIT);
        self.value(&format!("{} i1 {outcome}, {other}", words[2]))
    }

    /// PTX's shifts stop at the width.
    fn shift(&mut self, name: &str, kind: Type, value: &str, amount: &str) -> String {
        let (value, amount, bits) = (self.read(value, kind), self.read(amount, kind), kind.bits);
        let operation = if name == "shl" { name } else { ["lshr", "ashr"][usize::from(kind.letter == 's')] };
        let beyond =
            if operation == "ashr" { self.value(&format!("ashr {kind} {value}, {}", bits - 1)) } else { "0".into() };
        let shifted = self.value(&format!("{operation} {kind} {value}, {amount}"));
        let fits = self.value(&format!("icmp ult {kind} {amount}, {bits}"));
        self.value(&format!("select i1 {fits}, {kind} {shifted}, {kind} {beyond}"))
    }

    /// `bfe` of a field that is not empty, and lies within the word.
    fn field(&mut self, kind: Type, sources: &[&str]) -> String {
        let raised = self.compute(&["add T $2, $3", "sub T 32, $0", "shl T $1, $0"], kind, sources);
        let operation = format!("{} T {raised}, $0", if kind.letter == 's' { "ashr" } else { "lshr" });
        self.compute(&["sub T 32, $3", &operation], kind, sources)
    }

    fn permute(&mut self, low: &str, high: &str, choice: &str) -> String {
        let bytes = Type { lanes: 4, ..Type::integer(8) };
        let (low, high) = (self.read(low, bytes), self.read(high, bytes));
        let order = Vec::from_iter(choice[2..].chars().rev().map(|digit| format!("i32 {digit}"))).join(", ");
        let value = self.value(&format!("shufflevector {bytes} {low}, {bytes} {high}, <4 x i32> <{order}>"));
        self.cast(&value, bytes, WORD)
    }
}
