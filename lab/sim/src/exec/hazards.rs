//! The two places where gfx11 does not wait for a result by itself, and reads a stale register instead.
//!
//! The compiler pads its own code, but not an instruction in inline assembly. The rules are LLVM's.

use crate::counts::Class;
use crate::error::{FaultKind, Step, trap};
use crate::isa::Instruction;
use crate::isa::operand::{Span, VGPRS};
use crate::isa::operation::{Control, Operation};

/// A transcendental result is late while no more vector instructions than this have followed it.
const LATE_FOR: u8 = 5;

#[derive(Clone, Copy)]
struct Written {
    registers: Span,
    address: u32,
    followers: u8,
}

#[derive(Default)]
pub struct Hazards {
    /// The latest vector instruction, if it was a WMMA.
    product: Option<Written>,
    /// The two latest transcendental results, the newer first. A third one pushes the oldest out of the unit.
    late: [Option<Written>; 2],
}

impl Hazards {
    /// Checks an instruction that is about to run. `transcendental` says whether the chip has that hazard.
    #[inline(always)]
    pub fn step(&mut self, instruction: &Instruction, transcendental: bool) -> Step {
        let is_quiet = self.product.is_none() && self.late[0].is_none();
        if is_quiet && !matches!(instruction.class, Class::Wmma | Class::Transcendental | Class::Float64) {
            return Ok(());
        }
        self.follow(instruction, transcendental)
    }

    #[inline(never)]
    fn follow(&mut self, instruction: &Instruction, transcendental: bool) -> Step {
        match (instruction.class, &instruction.operation) {
            // These wait until every vector result is written.
            (Class::Lds | Class::Memory, _) | (_, Operation::Control(Control::WaitAlu, ..0x1000)) => {
                self.late = [None; 2];
                return Ok(());
            }
            (Class::Scalar | Class::ScalarMemory | Class::Control, _) => return Ok(()),
            _ => {}
        }
        let written = |registers| Written { registers, address: instruction.address, followers: 0 };
        let earlier = self.product.take();
        if let Operation::Matrix(op) = &instruction.operation {
            let advice = "a vector instruction, such as v_nop, must lie between";
            earlier.map_or(Ok(()), |earlier| earlier.refuse(&op.factors(), "WMMA", advice))?;
            self.product = Some(written(op.sums()));
        }
        for slot in &mut self.late {
            let Some(late) = slot else { continue };
            if instruction.touches.iter().any(|span| span.overlap(late.registers).is_some()) {
                let [reads, _] = instruction.operation.registers();
                late.refuse(&reads, "transcendental", "`s_waitcnt_depctr 0xfff` must lie between")?;
            }
            late.followers += 1;
            slot.take_if(|late| late.followers > LATE_FOR);
        }
        let is_slow_f64 = || ["v_rcp", "v_rsq", "v_sqrt"].iter().any(|name| instruction.name.starts_with(name));
        if transcendental
            && (instruction.class == Class::Transcendental || instruction.class == Class::Float64 && is_slow_f64())
        {
            // The registers that it writes come first.
            let result = instruction.touches.first().filter(|span| usize::from(span.first) < VGPRS);
            self.late = [result.copied().map(written), self.late[0]];
        }
        Ok(())
    }
}

impl Written {
    fn refuse(self, reads: &[Span], kind: &str, advice: &str) -> Step {
        let Some(register) = reads.iter().find_map(|span| span.overlap(self.registers)) else { return Ok(()) };
        trap(FaultKind::Hazard, None, format!("v{register} comes from the {kind} at {:#x}; {advice}", self.address))
    }
}
