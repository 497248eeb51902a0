//! Rust's usual start-up reads `/proc/self/maps` to guard the stack, a tenth of a whole hook call.
//! With glibc this entry point skips that, and does by hand the two things that we do need.

#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
#[expect(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    // SAFETY: plain system calls, made before any other thread or descriptor exists.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Or the first file that we opened would become standard output, and get our reply.
        for standard in 0..3 {
            if libc::fcntl(standard, libc::F_GETFD) == -1 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
    fable::run().into()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(test))))]
fn main() -> std::process::ExitCode {
    fable::run().into()
}
