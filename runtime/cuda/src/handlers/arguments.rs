//! A launch's arguments, which come as a pointer to each or as one block. ZLUDA takes only the first form, and a
//! native kernel the second. Either is made from the other on the stack.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use d4r_ptx::Entry;

use crate::error::{Error, INVALID_VALUE, Result};
use crate::pointers::Opaque;

/// The most bytes of arguments that a native kernel may have.
pub const MAX_GATHERED: usize = 4096;
/// A kernel with more parameters than this costs an allocation.
const POINTERS_ON_STACK: usize = 256;

/// The markers of an `extra` list.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

fn wrong(reason: &'static str) -> Error {
    Error::new(INVALID_VALUE, reason)
}

#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    entry: &'a Entry,
    form: Form<'a>,
}

#[derive(Clone, Copy)]
enum Form<'a> {
    /// One for each parameter.
    Pointers(&'a [*const u8]),
    /// No longer than the parameters need. NVIDIA's driver takes a shorter one too.
    Block(&'a [u8]),
}

impl<'a> Arguments<'a> {
    /// Takes the last two arguments of `cuLaunchKernel`.
    #[inline]
    pub fn new(entry: &'a Entry, parameters: Opaque<'a>, extra: Opaque<'a>) -> Result<Self> {
        let form = match (parameters.is_null(), extra.is_null()) {
            (false, false) => return Err(wrong("the launch has both parameters and `extra`")),
            _ if entry.parameters.is_empty() => Form::Pointers(&[]),
            (true, true) => return Err(wrong("the launch has no arguments, and the kernel takes some")),
            (false, true) => {
                // SAFETY: the caller passes a pointer for each of the kernel's parameters.
                Form::Pointers(unsafe { slice::from_raw_parts(parameters.cast(), entry.parameters.len()) })
            }
            (true, false) => {
                block_in(extra).map(|block| Form::Block(&block[..block.len().min(entry.argument_bytes())]))?
            }
        };
        if matches!(form, Form::Pointers(pointers) if pointers.contains(&ptr::null())) {
            return Err(wrong("a parameter's pointer is null"));
        }
        Ok(Self { entry, form })
    }

    /// Lends the arguments as `cuLaunchKernel`'s array of pointers.
    #[inline]
    pub fn with_pointers<R>(self, body: impl FnOnce(Opaque) -> R) -> R {
        match self.form {
            Form::Pointers([]) => body(Opaque::NULL),
            Form::Pointers(pointers) => body(Opaque::of(pointers)),
            Form::Block(_) => self.with_block(|block| self.with_pointers_into(block, body)),
        }
    }

    #[inline]
    fn with_pointers_into<R>(self, block: &[u8], body: impl FnOnce(Opaque) -> R) -> R {
        let pointers = self.entry.parameters.iter().map(|parameter| block[parameter.offset..].as_ptr());
        if pointers.len() > POINTERS_ON_STACK {
            return body(Opaque::of(&pointers.collect::<Vec<_>>()));
        }
        let mut room = [MaybeUninit::uninit(); POINTERS_ON_STACK];
        room.iter_mut().zip(pointers).for_each(|(slot, pointer)| _ = slot.write(pointer));
        body(Opaque::of(&room))
    }

    /// Lends the arguments as one block, with zeros where the caller gave nothing.
    #[inline]
    pub fn with_block<R>(self, body: impl FnOnce(&[u8]) -> R) -> R {
        let size = self.entry.argument_bytes();
        let (given, pointers): (&[u8], &[_]) = match self.form {
            Form::Block(block) if block.len() == size => return body(block),
            Form::Block(block) => (block, &[]),
            Form::Pointers(pointers) => (&[], pointers),
        };
        let (mut room, mut spilled) = ([MaybeUninit::<u8>::uninit(); MAX_GATHERED], Vec::new());
        let block = if let Some(room) = room.get_mut(..size) {
            room.fill(MaybeUninit::new(0));
            // SAFETY: it was just filled.
            unsafe { room.assume_init_mut() }
        } else {
            spilled.resize(size, 0);
            &mut spilled
        };
        block[..given.len()].copy_from_slice(given);
        for (parameter, &pointer) in self.entry.parameters.iter().zip(pointers) {
            // SAFETY: the caller's pointer leads to a value of the parameter's size.
            let value = unsafe { slice::from_raw_parts(pointer, parameter.size) };
            block[parameter.offset..][..value.len()].copy_from_slice(value);
        }
        body(block)
    }
}

fn block_in<'a>(extra: Opaque<'a>) -> Result<&'a [u8]> {
    let (mut word, mut block, mut size) = (extra.cast::<*const u8>(), ptr::null(), ptr::null::<usize>());
    // SAFETY: the caller's list has a value after each marker but the last, and the block has the size that it states.
    unsafe {
        loop {
            match (*word).addr() {
                END => break,
                BUFFER_POINTER => block = *word.add(1),
                BUFFER_SIZE => size = (*word.add(1)).cast(),
                _ => return Err(wrong("`extra` holds an unknown marker")),
            }
            word = word.add(2);
        }
        if block.is_null() || size.is_null() || size.read_unaligned() == 0 {
            return Err(wrong("`extra` needs both a block and its size"));
        }
        Ok(slice::from_raw_parts(block, size.read_unaligned().min(isize::MAX as usize)))
    }
}
