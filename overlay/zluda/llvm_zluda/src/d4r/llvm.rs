//! The part of LLVM's C interface that d4r uses. ZLUDA links the library.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
type DiagnosticHandler = Option<unsafe extern "C" fn(Ref, *mut c_void)>;

/// The index of a function's own attributes, as opposed to a parameter's.
pub const FUNCTION_ATTRIBUTES: c_uint = c_uint::MAX;
const SEVERITY_ERROR: c_int = 0;

unsafe extern "C" {
    pub fn LLVMAddAttributeAtIndex(function: Ref, index: c_uint, attribute: Ref);
    pub fn LLVMCreateEnumAttribute(context: Ref, kind: c_uint, value: u64) -> Ref;
    pub fn LLVMCreateMemoryBufferWithMemoryRangeCopy(data: *const u8, size: usize, name: *const c_char) -> Ref;
    pub fn LLVMDisposeMemoryBuffer(buffer: Ref);
    pub fn LLVMGetDataLayoutStr(module: Ref) -> *const c_char;
    pub fn LLVMGetModuleContext(module: Ref) -> Ref;
    pub fn LLVMLinkModules2(destination: Ref, source: Ref) -> c_int;
    pub fn LLVMParseBitcodeInContext2(context: Ref, buffer: Ref, module: *mut Ref) -> c_int;
    pub fn LLVMRemoveEnumAttributeAtIndex(function: Ref, index: c_uint, kind: c_uint);
    pub fn LLVMSetDataLayout(module: Ref, layout: *const c_char);

    fn LLVMContextGetDiagnosticContext(context: Ref) -> *mut c_void;
    fn LLVMContextGetDiagnosticHandler(context: Ref) -> DiagnosticHandler;
    fn LLVMContextSetDiagnosticHandler(context: Ref, handler: DiagnosticHandler, data: *mut c_void);
    fn LLVMDisposeMessage(message: *mut c_char);
    fn LLVMGetDiagInfoDescription(diagnostic: Ref) -> *mut c_char;
    fn LLVMGetDiagInfoSeverity(diagnostic: Ref) -> c_int;
    fn LLVMGetEnumAttributeKindForName(name: *const u8, size: usize) -> c_uint;
    fn LLVMGetFirstFunction(module: Ref) -> Ref;
    fn LLVMGetNextFunction(function: Ref) -> Ref;
    fn LLVMGetValueName2(value: Ref, size: *mut usize) -> *const u8;
    fn LLVMIsDeclaration(global: Ref) -> c_int;
}

/// A function of a module.
pub struct Function {
    pub value: Ref,
    pub has_body: bool,
}

/// The functions whose names start with `prefix`.
///
/// # Safety
/// `module` is a live module.
pub unsafe fn functions_named(module: Ref, prefix: &str) -> Vec<Function> {
    let mut found = Vec::new();
    // SAFETY: the module is live, and nothing changes it during the walk. A name is read only if it is not empty.
    unsafe {
        let mut value = LLVMGetFirstFunction(module);
        while !value.is_null() {
            let mut size = 0;
            let name = LLVMGetValueName2(value, &mut size);
            if size > 0 && std::slice::from_raw_parts(name, size).starts_with(prefix.as_bytes()) {
                found.push(Function { value, has_body: LLVMIsDeclaration(value) == 0 });
            }
            value = LLVMGetNextFunction(value);
        }
    }
    found
}

/// The number of an attribute such as `noinline`.
pub fn attribute_kind(name: &str) -> c_uint {
    // SAFETY: the pointer and the size are a string's.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()) }
}

/// Runs `work` and gives the errors that LLVM reported meanwhile. Left to itself, LLVM ends the process at the first.
///
/// # Safety
/// `context` is a live context, and `work` does not panic.
pub unsafe fn catch_errors<T>(context: Ref, work: impl FnOnce() -> T) -> (T, Vec<String>) {
    unsafe extern "C" fn record(diagnostic: Ref, errors: *mut c_void) {
        // SAFETY: LLVM passes a live diagnostic, and the list that was registered below.
        unsafe {
            if LLVMGetDiagInfoSeverity(diagnostic) == SEVERITY_ERROR {
                let text = LLVMGetDiagInfoDescription(diagnostic);
                (*errors.cast::<Vec<String>>()).push(CStr::from_ptr(text).to_string_lossy().into_owned());
                LLVMDisposeMessage(text);
            }
        }
    }
    let mut errors = Vec::<String>::new();
    // SAFETY: the former handler is back before `errors` moves.
    unsafe {
        let (handler, data) = (LLVMContextGetDiagnosticHandler(context), LLVMContextGetDiagnosticContext(context));
        LLVMContextSetDiagnosticHandler(context, Some(record), (&raw mut errors).cast());
        let result = work();
        LLVMContextSetDiagnosticHandler(context, handler, data);
        (result, errors)
    }
}
