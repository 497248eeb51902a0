fn main() -> std::process::ExitCode {
    fable::run()
}
