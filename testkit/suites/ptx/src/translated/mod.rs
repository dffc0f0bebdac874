//! What each rewrite costs, now and in the first release. `released.ptx` holds that release's output: its library, and
//! then what it made of each form that it could translate.

mod rows;

use std::time::Duration;

use d4r_harness::dist;
use d4r_ptx::{Options, check, rewrite};

use self::rows::{FETCH, STORE};
pub use self::rows::{ROWS, Role, Row};
use crate::driver::Outcome;
pub use crate::image::Route;
use crate::image::{Access, Image};
use crate::ir::{Code, HostKernel, Zluda};
use crate::{Gpu, with_standin_library};

const SIZE: [usize; 3] = [3840, 2160, 0];
const LOAD: &str = "ld.volatile.global.v4.b32 {%r0, %r1, %r2, %r3}, [%data];
    ld.volatile.global.v4.b32 {%r4, %r5, %r6, %r7}, [%data+16];
    ld.volatile.global.v4.b32 {%r8, %r9, %r10, %r11}, [%data+32];";
/// So that the frame's own values are computed with or without a form that reads them.
const SAVE: &str = "st.global.v4.b32 [%data], {%r0, %r1, %r2, %r3};
    st.global.v4.b32 [%data+16], {%x, %y, %u, %v};
    st.global.v2.b64 [%data+32], {%source, %target};";

/// A kernel that runs a form on the thread's twelve words, and puts `%r0` to `%r3` in the place of the first four.
pub fn kernel(form: &str) -> String {
    framed("", &[LOAD, form, SAVE])
}

fn framed(prelude: &str, body: &[&str]) -> String {
    include_str!("frame.ptx").replace("// PRELUDE", prelude).replace("// BODY", &body.join("\n"))
}

/// What a form adds to a kernel.
pub struct Cost {
    /// PTX instructions that a thread executes.
    pub path: usize,
    /// On stock ZLUDA. Its instructions are only those that the form adds.
    pub code: Code,
    /// Those instructions on patched ZLUDA.
    pub patched: usize,
    /// Whether ZLUDA would compile the module strictly, which `code` does not show.
    pub is_strict: bool,
}

impl Cost {
    /// That of the frame alone.
    pub fn of_frame() -> Self {
        Self::of(&kernel(""), &[0; 96], false)
    }

    fn of(text: &str, block: &[u8; 96], with_bitcode: bool) -> Self {
        let bitcode = with_bitcode.then(|| dist(&format!("kernels/gfx1201/{}", Options::BITCODE_FILE)));
        let code = Code::of(text, Zluda::Stock, bitcode.as_deref());
        Self {
            path: HostKernel::of(text).run(&mut [16; 12], block),
            patched: if code.shared > 0 {
                Code::of(text, Zluda::Patched, None).instructions
            } else {
                code.instructions
            },
            code,
            is_strict: check(text).expect("the module is sound").is_strict(),
        }
    }
}

impl Row {
    /// The module with these of our forms between `around`. `None` if the first release could not translate one.
    fn module(&self, route: Route, [start, end]: [&str; 2], forms: &[&str]) -> Option<String> {
        let (library, sections) = include_str!("released.ptx").split_once("\n// FORM ").expect("it has forms");
        let released = |form: &&str| sections.split("\n// FORM ").find_map(|section| section.strip_prefix(form));
        let original = framed("", &[&[start], forms, &[end]].concat());
        let options = Options { bitcode: (self.role == Role::Bitcode).then_some(1), ..Options::ZLUDA };
        Some(match route {
            Route::Original => original,
            Route::Released => {
                let forms = forms.iter().map(released).collect::<Option<Vec<_>>>()?;
                framed(library, &[&[start], &forms[..], &[end]].concat())
            }
            Route::Current => rewrite(&original, &options).expect("the module is sound").text,
        })
    }

    /// Counts a rewrite. `None` if there was none, and ZLUDA dropped the kernel.
    pub fn cost(&self, route: Route, frame: &Cost) -> Option<Cost> {
        let text = self.module(route, [LOAD, SAVE], &[self.form])?;
        let block = self.format.surface_block(route, [0; 3]).expect("the format is known");
        let mut cost = Cost::of(&text, &block, self.role == Role::Bitcode);
        cost.path -= frame.path;
        for count in [&mut cost.code.instructions, &mut cost.patched] {
            *count = count.saturating_sub(frame.code.instructions);
        }
        Some(cost)
    }

    /// Times a kernel that fetches and stores a 4K image with this form in it. `None` if there is no such kernel.
    pub fn time(&self, route: Route, gpu: &Gpu, data: u64) -> Outcome<Option<Duration>> {
        let forms: &[&str] = match self.role {
            Role::Fetch => &[self.form, STORE],
            Role::Work => &[FETCH, self.form, STORE],
            Role::Store => &[FETCH, self.form],
            Role::Bitcode => return Ok(None),
        };
        let start: String = (0..12).map(|index| format!("add.u32 %r{index}, %x, {index};\n")).collect();
        let Some(text) = self.module(route, [&start, ""], forms) else { return Ok(None) };
        let is_sampled = self.form.contains("%u");
        let source = if is_sampled { Access::Texture { linear: false, normalised: true } } else { Access::Fetch };
        let bind = |access| Image { format: self.format, dimensions: 2, access }.bind(gpu, route, SIZE);
        let arguments = [data, bind(source)?.handle, bind(Access::Store)?.handle];
        gpu.time(&with_standin_library(&text), [SIZE[0] as u32 / 256, SIZE[1] as u32], arguments).map(Some)
    }
}

/// The memory that [`Row::time`] needs.
pub fn data(gpu: &Gpu) -> Outcome<u64> {
    gpu.upload(&vec![0; SIZE[0] * SIZE[1] * 48])
}
