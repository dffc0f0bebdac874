//! What a rule works with.

use super::library::{Library, Part};
use super::mode::Mode;
use super::{Options, image};
use crate::syntax::{Instruction, Scopes};

/// In a template, the indices of the function's `.ftz` and of its rounding.
const FTZ: usize = 10;
const ROUNDING: usize = 11;

/// Appends an instruction's replacement. With `None`, what it wrote is taken back.
pub(super) type Rule = fn(&mut Site<'_>, &Instruction<'_>) -> Option<()>;

/// The place of one instruction in the output.
pub(super) struct Site<'a> {
    pub out: String,
    pub options: Options,
    pub library: Library,
    pub scopes: Scopes<'a>,
    /// That of the open function.
    pub mode: Mode,
    /// In a kernel that may read only one texel, the text from its `{` on.
    pub kernel: Option<&'a str>,
}

/// Appends formatted text. Writing to a string cannot fail.
macro_rules! emit {
    ($site:expr, $($format:tt)*) => {{
        _ = std::fmt::Write::write_fmt(&mut $site.out, format_args!($($format)*));
    }};
}
pub(super) use emit;

impl Site<'_> {
    /// Appends PTX in which `#0` to `#9` stand for `operands`, and `%_` for the start of our own registers' names. Each
    /// line is one statement; its indentation does not count.
    ///
    /// f32 arithmetic follows the function's mode: `#~` is `.ftz` if it flushes subnormals, and `#^` is its rounding,
    /// for steps that any rounding suits.
    #[inline]
    pub fn write(&mut self, template: &Template, operands: &[&str]) {
        for (text, operand) in template.0.iter() {
            self.out += text;
            match *operand {
                Some(FTZ) if self.flushes() => self.out += ".ftz",
                Some(ROUNDING) => self.out += self.mode.rounding.unwrap_or(".rn"),
                Some(FTZ) | None => {}
                Some(index) => self.out += operands[index],
            }
        }
    }

    fn flushes(&self) -> bool {
        self.options.amd && self.mode.flushes
    }

    /// Whether the function flushes f32's subnormals, and a step that keeps them would make the module strict.
    pub fn only_flushes(&self) -> bool {
        self.flushes() && !self.mode.is_strict
    }

    /// Rounds an f32 to f16. For the direct conversion ZLUDA keeps subnormals, and so would leave a flushing mode. For
    /// the way through f64 it does not, the result is the same, and LLVM folds the two steps into one instruction.
    pub fn narrow(&mut self, half: &str, float: &str) {
        if self.only_flushes() {
            ptx!(
                self,
                "{ .reg .f64 %_wide;
                cvt.ftz.f64.f32 %_wide, #1;
                cvt.rn.f16.f64 #0, %_wide; }",
                half,
                float
            );
        } else {
            ptx!(self, "cvt.rn.f16.f32 #0, #1;", half, float);
        }
    }

    /// Whether the instruction is a kernel's only read of an image. If not, the kernel is not searched again.
    pub fn reads_once(&mut self) -> bool {
        self.kernel.take().is_some_and(image::reads_once)
    }

    pub fn uses_bitcode(&self) -> bool {
        self.options.amd && self.options.bitcode.is_some()
    }

    /// Prepares a call into the bitcode. ZLUDA sets modes only for instructions that it sees, so two without effect ask
    /// for rounding to nearest, and for halves with their subnormals.
    pub fn enter_bitcode(&mut self) {
        self.library.add(Part::Bitcode);
        ptx!(
            self,
            "{ .reg .b16 %_half;
            .reg .b32 %_word;
            mov.b16 %_half, 0;
            add.rn.f16 %_half, %_half, %_half;
            cvt.rn.f32.u16 %_word, %_half; }"
        );
    }
}

/// Pieces of text, each followed by an operand's index.
pub(super) struct Template(Vec<(String, Option<usize>)>);

impl Template {
    pub fn new(source: &str) -> Self {
        let lines = source.lines().map(str::trim).filter(|line| !line.is_empty());
        let text = lines.flat_map(|line| ["\n\t", line]).collect::<String>().replace("%_", "%d4r_");
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once('#') {
            let index = match after.as_bytes()[0] {
                b'~' => FTZ,
                b'^' => ROUNDING,
                digit => usize::from(digit - b'0'),
            };
            pieces.push((before.into(), Some(index)));
            rest = &after[1..];
        }
        pieces.push((rest.into(), None));
        Self(pieces)
    }
}

/// `ptx!(site, "mov.b32 #0, %_x;", destination)` appends a template, which is prepared on first use.
macro_rules! ptx {
    ($site:expr, $source:literal $(, $operand:expr)* $(,)?) => {{
        use $crate::rewrite::site::Template;
        static TEMPLATE: std::sync::LazyLock<Template> = std::sync::LazyLock::new(|| Template::new($source));
        $site.write(&TEMPLATE, &[$($operand),*])
    }};
}
pub(super) use ptx;
