//! One f16 matrix step by each route. AMD's library sets the clamp bit on the dot products of ZLUDA's own step, and
//! only a card can show that it ignores the bit.

use d4r_cuda_api::{Context as Cuda, Memory};
use d4r_model::F16;
use d4r_ptx::{Options, rewrite};

use super::arithmetic::Arithmetic;
use crate::doctor::{Context, Stop};

pub const PROBE: &str = include_str!("matrix.ptx");

/// The layer leaves a rewritten module alone. The last route is its own choice, which may be the bitcode.
const ROUTES: [(&str, Option<Options>); 3] = [
    ("ZLUDA's own step", Some(Options::ZLUDA)),
    ("the exact step", Some(Options { exact_f16: true, ..Options::ZLUDA })),
    ("the step that a game gets", None),
];

/// Whole numbers from -9 to 13, so that f16 holds every sum.
fn element(matrix: usize, row: usize, column: usize) -> f32 {
    ((matrix * 5 + row * 7 + column * 3 + row * column) % 23) as f32 - 9.0
}

/// The row and the first column of a lane's register of A. C has the first two of those, and B is transposed.
fn place(lane: usize, register: usize) -> (usize, usize) {
    (lane / 4 + register % 2 * 8, lane % 4 * 2 + register / 2 * 8)
}

fn inputs(lane: usize) -> impl Iterator<Item = f32> {
    let pair = move |matrix, register| {
        let (row, column) = place(lane, register);
        [column, column + 1].map(|column| element(matrix, row, column))
    };
    let registers = [(0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (1, 2), (2, 0), (2, 1)];
    registers.into_iter().flat_map(move |(matrix, register)| pair(matrix, register))
}

fn results(lane: usize) -> impl Iterator<Item = f32> {
    let sum =
        |row, column| (0..16).fold(element(2, row, column), |c, k| c + element(0, row, k) * element(1, column, k));
    [0, 1].map(|register| place(lane, register)).into_iter().flat_map(move |(row, at)| [sum(row, at), sum(row, at + 1)])
}

pub fn run(context: &Context, cuda: &Cuda, arithmetic: Arithmetic) -> Result<(), Stop> {
    let bytes: Vec<_> =
        (0..32).flat_map(inputs).flat_map(|value| F16::from_f32(value).to_bits().to_le_bytes()).collect();
    for (route, options) in ROUTES {
        let text = arithmetic.around(PROBE);
        let text = options.map(|options| rewrite(&text, &options)).transpose()?.map_or(text, |ours| ours.text);
        let module = super::module(context, cuda, &text)?;
        let (data, witness) = (Memory::with(cuda, &bytes)?, Arithmetic::witness(cuda)?);
        context.step(format_args!("running {route}{}", arithmetic.suffix()));
        // SAFETY: these are the kernel's arguments, and `data` has room for 32 threads.
        unsafe { module.function(c"probe_matrix")?.launch([1, 1], [32, 1], &[witness.address().0, data.address().0]) }?;
        cuda.synchronize()?;

        let written = data.read()?;
        let halves = written.chunks(32).flat_map(|lane| lane[24..].as_chunks().0);
        let found: Vec<_> = halves.map(|&half| F16::from_bits(u16::from_le_bytes(half)).to_f32()).collect();
        // RDNA3 may miss a sum of 0 by a little.
        let right = (0..32).flat_map(results).zip(&found).filter(|(wanted, found)| (wanted - *found).abs() < 0.01);
        match found.len() - right.count() {
            0 => arithmetic.judge(&witness)?,
            _ if found.iter().all(|sum| (0.0..=1.0).contains(sum)) => {
                let stop = arithmetic.failure(format!("{route} clamps its sums to the range from 0 to 1"));
                return Err(
                    stop.remedy("use d4r's patched ZLUDA, whose steps have no clamp bit; report it with the ZIP")
                );
            }
            wrong => return Err(arithmetic.failure(format!("{route} has {wrong} of {} sums wrong", found.len()))),
        }
    }
    Ok(())
}
