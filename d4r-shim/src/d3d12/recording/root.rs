//! One pipe's root signature and its arguments.

use super::sparse::Sparse;
use super::{Call, Pipe, RootKind, Word};

/// A root signature has at most 64 words, and so at most as many parameters.
const PARAMETERS: u32 = 64;

#[derive(Default)]
struct Argument {
    /// `None` for constants.
    view: Option<(RootKind, u64)>,
    constants: Sparse<Word>,
}

pub(super) struct Root<O> {
    signature: Option<O>,
    /// Whether one signature has replaced another. In a bundle, that also drops the arguments of the calling list.
    switched: bool,
    /// A bit for each parameter that has an argument.
    set: u64,
    arguments: Vec<Argument>,
}

impl<O> Default for Root<O> {
    fn default() -> Self {
        Self { signature: None, switched: false, set: 0, arguments: Vec::new() }
    }
}

impl<O: Clone + PartialEq> Root<O> {
    pub fn clear(&mut self) {
        (self.signature, self.switched, self.set) = (None, false, 0);
    }

    pub fn has_signature(&self) -> bool {
        self.signature.is_some()
    }

    /// Binding the same signature again keeps the arguments; another one drops them.
    #[inline]
    pub fn set_signature(&mut self, signature: Option<&O>) {
        if self.signature.as_ref() != signature {
            self.switched |= self.signature.is_some();
            (self.signature, self.set) = (signature.cloned(), 0);
        }
    }

    #[inline(always)]
    fn argument(&mut self, index: u32) -> Option<&mut Argument> {
        if index >= PARAMETERS {
            return None;
        }
        if self.set & (1 << index) == 0 {
            self.begin(index);
        }
        self.arguments.get_mut(index as usize)
    }

    fn begin(&mut self, index: u32) {
        if self.arguments.len() <= index as usize {
            self.arguments.resize_with(index as usize + 1, Argument::default);
        }
        self.arguments[index as usize].constants.clear();
        self.set |= 1 << index;
    }

    #[inline(always)]
    pub fn set_view(&mut self, index: u32, kind: RootKind, value: u64) {
        if let Some(argument) = self.argument(index) {
            argument.view = Some((kind, value));
        }
    }

    #[inline(always)]
    pub fn set_constants(&mut self, index: u32, offset: u32, words: &[Word]) {
        if let Some(argument) = self.argument(index) {
            argument.view = None;
            argument.constants.write(offset, words);
        }
    }

    /// A table must not outlive the heap that it points into.
    pub fn drop_tables(&mut self) {
        for (index, argument) in self.arguments.iter().enumerate() {
            if matches!(argument.view, Some((RootKind::Table, _))) {
                self.set &= !(1 << index);
            }
        }
    }

    /// Drops the arguments if running `bundle` does so, whichever signature it ends with.
    pub fn make_way_for(&mut self, bundle: &Self) {
        if bundle.switched {
            self.set = 0;
        }
    }

    pub fn replay(&self, pipe: Pipe, emit: &mut impl FnMut(Call<'_, O>)) {
        if self.signature.is_some() {
            emit(Call::Signature(pipe, self.signature.as_ref()));
        }
        for (index, argument) in (0..).zip(&self.arguments).filter(|(index, _)| self.set & (1 << index) != 0) {
            match argument.view {
                Some((kind, value)) => emit(Call::Root(pipe, index, kind, value)),
                None => argument.constants.runs(|offset, words| emit(Call::Constants(pipe, index, offset, words))),
            }
        }
    }
}
