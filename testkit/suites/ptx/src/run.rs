//! Runs a case's original and its rewrite, and judges them.

use d4r_ptx::rewrite;

use crate::driver::Outcome;
use crate::image::{Access, Route};
use crate::{Case, Gpu, module, with_standin_library};

/// Every 16-bit code four times.
const THREADS: usize = 1 << 18;
/// No side is a power of two, so that normalised coordinates round.
const SIZE: [usize; 3] = [508, 300, 9];

fn bytes<const N: usize>(threads: &[[u32; N]]) -> Vec<u8> {
    threads.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Case {
    /// Whether the rewrite keeps within its limit, and the measurement in words. After an error the GPU is unusable.
    pub fn run(&self, gpu: &Gpu) -> Outcome<(bool, String)> {
        let original = module([self.body.as_str()]);
        let rewritten = rewrite(&original, &self.options).map_err(|error| error.to_string())?;
        let inputs = self.inputs.generate(THREADS);
        let input_address = gpu.upload(&bytes(&inputs))?;
        let access = self.image.map(|image| image.access);
        let result = |text: &str, route: Route| {
            let image = self.image.map(|image| image.bind(gpu, route, SIZE)).transpose()?;
            let outputs = gpu.upload(&vec![0xA5; THREADS * 16])?;
            gpu.run(
                text,
                THREADS as u32 / 256,
                [input_address, outputs, image.as_ref().map_or(0, |image| image.handle)],
            )?;
            match image {
                Some(image) if access == Some(Access::Store) => gpu.read_array(&image.array),
                _ => gpu.download(outputs, THREADS * 16),
            }
        };
        let expected = result(&original, Route::Original).map_err(|error| format!("the original: {error}"))?;
        let route = if self.options.amd { Route::Current } else { Route::Original };
        let actual = result(&with_standin_library(&rewritten.text), route)?;

        let distance = self.lane.compare(&expected, &actual);
        let (mut passed, mut words) = (distance.largest <= self.limit, distance.to_string());
        if expected.iter().all(|&byte| byte == 0) != (access == Some(Access::Null)) {
            passed = false;
            words += "; handle 0, and nothing else, should give only zeros";
        }
        if let Some(step) = self.step {
            let exact: Vec<_> = inputs.chunks(32).flat_map(|warp| step.exact(warp)).collect();
            let distance = self.lane.compare(&bytes(&exact), &actual);
            passed &= if self.options.exact_f16 { distance.different == 0 } else { distance.largest <= 1.0 };
            words += &format!("; against the CPU: {distance}");
        }
        Ok((passed, words))
    }
}
