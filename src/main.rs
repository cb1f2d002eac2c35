fn main() -> std::process::ExitCode {
    afterimage::run()
}
