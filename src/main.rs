fn main() -> std::process::ExitCode {
    tfsleuth::run()
}
