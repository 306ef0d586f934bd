//! The `xsm` command.

fn main() -> std::process::ExitCode {
    xsm_cli::carry_out(clap::Parser::parse())
}
