fn main() -> std::process::ExitCode {
    fable::run_agent().into()
}
