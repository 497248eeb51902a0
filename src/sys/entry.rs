//! The binary's entry point with glibc. Rust's usual start-up reads `/proc/self/maps` to guard the
//! stack, a tenth of a whole hook call. This skips that, and does by hand the two things we need.

#![expect(unsafe_code)]

// Linking the unwinder in spares loading libgcc_s.
#[cfg(not(target_feature = "crt-static"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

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
