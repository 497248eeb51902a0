//! Stopping a child together with everything that it started, on Windows: by a job object.

#![expect(unsafe_code)]

use std::collections::BTreeMap;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};
use std::ptr::null;
use std::sync::Mutex;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::sys::lock::Hold;

/// By the child's id. Each stays open, so that its members end when this process does.
static JOBS: Mutex<BTreeMap<u32, OwnedHandle>> = Mutex::new(BTreeMap::new());

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let size = size_of_val(&limits).try_into().map_err(io::Error::other)?;
    // SAFETY: the handle is new and checked, and `limits` is of the class and size that are given.
    let job = unsafe {
        let job = CreateJobObjectW(null(), null());
        if job.is_null() {
            return Err(io::Error::last_os_error());
        }
        SetInformationJobObject(
            job,
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size,
        );
        OwnedHandle::from_raw_handle(job)
    };
    let child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
    // SAFETY: both handles are open. If this fails, `stop` still ends the child itself.
    unsafe { AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()) };
    JOBS.hold().insert(child.id(), job);
    Ok(child)
}

pub fn stop(child: &mut Child) {
    if let Some(job) = JOBS.hold().remove(&child.id()) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(job.as_raw_handle(), 1) };
    }
    _ = child.kill();
    _ = child.wait();
}
