//! A Windows job object. The system ends its processes when its last handle closes, so also when the forge is killed.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, OpenThread, ResumeThread, THREAD_SUSPEND_RESUME};

pub(super) struct Job(OwnedHandle);

fn succeeded(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
///
/// `handle` is the result of the last call, and nothing else owns it.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    succeeded(i32::from(!handle.is_null() && handle != INVALID_HANDLE_VALUE))?;
    // SAFETY: it is valid, and the caller gives it up.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

impl Job {
    pub fn new() -> io::Result<Self> {
        // SAFETY: both arguments may be null, and the handle is new.
        let job = unsafe { owned(CreateJobObjectW(null(), null())) }?;
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: `limits` is the structure of that class, and has that size.
        succeeded(unsafe { SetInformationJobObject(job.as_raw_handle(), class, (&raw const limits).cast(), size) })?;
        Ok(Self(job))
    }

    /// Starts the command suspended, so that it is in the job before it can start another.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
        // SAFETY: both handles are open.
        let assigned = succeeded(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()) });
        assigned.and_then(|()| resume(child.id())).inspect_err(|_| drop(child.kill()))?;
        Ok(child)
    }

    /// Ends every process, and waits up to 20 seconds for them to go.
    pub fn end(&self) {
        let (job, mut counts) = (self.0.as_raw_handle(), JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default());
        let (class, size) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(job, 1) };
        for _ in 0..4000 {
            // SAFETY: `counts` is the structure of that class, and has that size.
            let known = unsafe { QueryInformationJobObject(job, class, (&raw mut counts).cast(), size, null_mut()) };
            if known == 0 || counts.ActiveProcesses == 0 {
                break;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Resumes a new process's thread, whose handle `std` does not give out.
fn resume(process: u32) -> io::Result<()> {
    // SAFETY: the handle is new.
    let snapshot = unsafe { owned(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0)) }?;
    let mut entry = THREADENTRY32 { dwSize: size_of::<THREADENTRY32>() as u32, ..Default::default() };
    // SAFETY: the snapshot is open and `entry` states its size; the thread's handle is new.
    unsafe {
        succeeded(Thread32First(snapshot.as_raw_handle(), &mut entry))?;
        while entry.th32OwnerProcessID != process {
            succeeded(Thread32Next(snapshot.as_raw_handle(), &mut entry))?;
        }
        let thread = owned(OpenThread(THREAD_SUSPEND_RESUME, 0, entry.th32ThreadID))?;
        succeeded(i32::from(ResumeThread(thread.as_raw_handle()) != u32::MAX))
    }
}
