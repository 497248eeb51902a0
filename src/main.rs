#![cfg_attr(all(own_entry, not(test)), no_main)]

#[cfg(all(own_entry, not(test)))]
#[path = "sys/entry.rs"]
mod entry;

#[cfg(not(all(own_entry, not(test))))]
fn main() -> std::process::ExitCode {
    fable::run().into()
}
