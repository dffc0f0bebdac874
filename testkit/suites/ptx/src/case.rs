//! One form, in a kernel that gives each thread twelve words and takes four back.

use d4r_ptx::{Options, rewrite};

use crate::Inputs;
use crate::compare::Lane;
use crate::image::Image;
use crate::matrix::Step;

/// One form, with what it runs on and how far its rewrite may stray.
#[derive(Clone)]
pub struct Case {
    /// The form, and what sets this case apart from others of it.
    pub name: String,
    /// Statements that read `%r0` to `%r11` and write `%o0` to `%o3`.
    pub body: String,
    /// How it is rewritten.
    pub options: Options,
    pub(crate) inputs: Inputs,
    pub(crate) lane: Lane,
    /// The largest distance allowed, in the lane's units.
    pub(crate) limit: f64,
    pub(crate) image: Option<Image>,
    /// The step to compute on the CPU too. The exact rewrite must equal it, and any other come within one unit.
    pub(crate) step: Option<Step>,
}

impl Case {
    pub(crate) fn new(name: impl Into<String>, body: impl Into<String>, inputs: Inputs, lane: Lane) -> Self {
        Self {
            name: name.into(),
            body: body.into(),
            options: Options::ZLUDA,
            inputs,
            lane,
            limit: 0.0,
            image: None,

            step: None,
        }
    }

    /// The same in a kernel that flushes subnormals, if the rewrite then differs.
    pub(crate) fn flushing(&self) -> Option<Self> {
        const FLUSH: &str = "\nmul.ftz.f32 %r11, %r11, %r11;";
        let (name, body) = (format!("{}, amid .ftz", self.name), self.body.clone() + FLUSH);
        let text = |body: &str| rewrite(&module([body]), &self.options).expect("the module is sound").text;
        (text(&body).replace(FLUSH, "") != text(&self.body)).then(|| Self { name, body, ..self.clone() })
    }

    pub(crate) fn within(self, limit: f64) -> Self {
        Self { limit, ..self }
    }
}

/// A module with a kernel `k0`, `k1`, … for each body.
pub fn module<'a>(bodies: impl IntoIterator<Item = &'a str>) -> String {
    let kernel = |(index, body): (usize, &str)| {
        include_str!("kernel.ptx").replace("NAME", &format!("k{index}")).replace("BODY", body)
    };
    let kernels: String = bodies.into_iter().enumerate().map(kernel).collect();
    format!(".version 8.7\n.target sm_89\n.address_size 64\n\n{kernels}")
}
