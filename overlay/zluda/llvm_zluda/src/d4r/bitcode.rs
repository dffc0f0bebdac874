//! Links the CUDA layer's bitcode into the modules that call it.
//!
//! The layer hands the bitcode over once and gets its hash. It writes that hash into a comment of each PTX module that
//! calls a `d4r_` function, which puts it into ZLUDA's cache key.

use std::sync::OnceLock;

use super::llvm::{self, Ref};

const MAGIC: &[u8] = b"BC\xC0\xDE";
const PREFIX: &str = "d4r_";

static BITCODE: OnceLock<Box<[u8]>> = OnceLock::new();

/// Keeps a copy of the bitcode, and gives its FNV-1a 64 hash. Gives 0 for what is not bitcode, or differs from the
/// bitcode of an earlier call: modules that carry the earlier hash may still be on their way.
///
/// # Safety
/// `data` is null or points at `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn d4r_zluda_set_bitcode(data: *const u8, size: usize) -> u64 {
    if data.is_null() {
        return 0;
    }
    // SAFETY: the caller's promise.
    let bitcode = unsafe { std::slice::from_raw_parts(data, size) };
    if !bitcode.starts_with(MAGIC) || **BITCODE.get_or_init(|| bitcode.into()) != *bitcode {
        return 0;
    }
    bitcode.iter().fold(0xCBF2_9CE4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3))
}

/// Links the bitcode into `module` if it declares a `d4r_` function. Any other module stays as stock ZLUDA builds it,
/// since its cache key holds no hash of ours.
///
/// # Safety
/// `module` is a live LLVM module.
pub unsafe fn link(module: Ref) -> Result<(), String> {
    // SAFETY: the caller's promise.
    let has_unresolved = || unsafe { llvm::functions_named(module, PREFIX) }.iter().any(|function| !function.has_body);
    if !has_unresolved() {
        return Ok(());
    }
    let bitcode = BITCODE.get().ok_or("the module calls a d4r_ function, but d4r_zluda_set_bitcode was not called")?;
    // SAFETY: the module is live. The parser leaves the buffer to us, and the linker always consumes its source.
    let (failed, errors) = unsafe {
        let context = llvm::LLVMGetModuleContext(module);
        let buffer = llvm::LLVMCreateMemoryBufferWithMemoryRangeCopy(bitcode.as_ptr(), bitcode.len(), c"d4r".as_ptr());
        llvm::catch_errors(context, || {
            let mut ours = std::ptr::null_mut();
            let unreadable = llvm::LLVMParseBitcodeInContext2(context, buffer, &mut ours) != 0;
            llvm::LLVMDisposeMemoryBuffer(buffer);
            if !unreadable {
                // The module would take on our data layout, and LLVM then warn about each of ZLUDA's own that follows.
                llvm::LLVMSetDataLayout(ours, llvm::LLVMGetDataLayoutStr(module));
            }
            unreadable || llvm::LLVMLinkModules2(module, ours) != 0
        })
    };
    if failed {
        return Err(format!("cannot link d4r's bitcode: {}", errors.join("; ")));
    }
    if has_unresolved() {
        return Err("the module calls a d4r_ function that d4r's bitcode does not define".into());
    }
    Ok(())
}
