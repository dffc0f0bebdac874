//! An LLVM module for gfx1201, from text to assembly.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs;
use std::process::Command;

use d4r_harness::output_of;

type Ref = *mut c_void;

#[link(name = "LLVM-22")]
unsafe extern "C" {
    fn LLVMContextCreate() -> Ref;
    fn LLVMContextDispose(context: Ref);
    fn LLVMCreateMemoryBufferWithMemoryRangeCopy(data: *const u8, size: usize, name: *const c_char) -> Ref;
    fn LLVMDisposeMessage(message: *mut c_char);
    fn LLVMParseIRInContext(context: Ref, buffer: Ref, module: *mut Ref, message: *mut *mut c_char) -> c_int;
    fn LLVMPrintModuleToString(module: Ref) -> *mut c_char;
    fn LLVMSetDataLayout(module: Ref, layout: *const c_char);
}

const TRIPLE: &str = "-mtriple=amdgcn-amd-amdhsa";

/// What one of LLVM's programs makes of `input`.
fn through(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), input).unwrap();
    output_of(Command::new(program).current_dir(&folder).args([TRIPLE, "in", "-o", "out"]).args(arguments));
    fs::read(folder.path().join("out")).unwrap()
}

pub fn bitcode(text: &str) -> Vec<u8> {
    through("opt-22", &[], text.as_bytes())
}

pub struct Module {
    /// Owns the module.
    context: Ref,
    module: Ref,
}

impl Module {
    pub fn new(text: &str) -> Self {
        let bytes = bitcode(text);
        let (mut module, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: the parser consumes the buffer, which is a copy.
        unsafe {
            let context = LLVMContextCreate();
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr(), bytes.len(), c"test".as_ptr());
            assert_eq!(LLVMParseIRInContext(context, buffer, &mut module, &mut message), 0);
            Self { context, module }
        }
    }

    pub fn raw(&self) -> Ref {
        self.module
    }

    pub fn forget_layout(&self) {
        // SAFETY: the module is live, and the text is terminated.
        unsafe { LLVMSetDataLayout(self.module, c"".as_ptr()) }
    }

    pub fn text(&self) -> String {
        // SAFETY: the module is live, and the message is copied before it is freed.
        unsafe {
            let message = LLVMPrintModuleToString(self.module);
            let text = CStr::from_ptr(message).to_str().unwrap().to_owned();
            LLVMDisposeMessage(message);
            text
        }
    }

    /// Verifies, optimises and compiles with the settings that ZLUDA uses.
    pub fn compile(&self) -> String {
        let target = ["-mcpu=gfx1201", "-mattr=-wavefrontsize64,+cumode"];
        let passes = ["-passes=default<O3>", "-amdgpu-internalize-symbols", "-ignore-tti-inline-compatible"];
        let optimised = through("opt-22", &[&target[..], &passes].concat(), self.text().as_bytes());
        String::from_utf8(through("llc-22", &target, &optimised)).unwrap()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: nothing else refers to the context.
        unsafe { LLVMContextDispose(self.context) }
    }
}
