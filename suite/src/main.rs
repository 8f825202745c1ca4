fn main() -> std::process::ExitCode {
    runner::main(&suite::SUITE)
}
