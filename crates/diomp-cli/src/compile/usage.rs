//! What `diomp help cc`, the man pages and the shells' completions say of the compilers. `Request`
//! reads their real command lines, on which all but these options are clang's or flang's.

use super::Language;
use clap::{Arg, ArgAction, Command, ValueHint};

/// Any other subcommand stays as it is.
pub fn describe(command: Command) -> Command {
    if !Language::ALL.iter().any(|language| language.subcommand() == command.get_name()) {
        return command;
    }
    let flag = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).help(help).action(ArgAction::SetTrue)
    };
    let arguments = "The compiler's own arguments, and -fopenacc to compile OpenACC";
    command.disable_help_flag(true).args([
        Arg::new("ARGUMENTS").help(arguments).num_args(1..).value_hint(ValueHint::AnyPath),
        Arg::new("offload-arch")
            .long("offload-arch")
            .value_name("ARCH")
            .require_equals(true)
            .help("Build for a GPU such as sm_90, gfx90a or native, and not the CPU device"),
        flag("stock", "Build for plain LLVM, without diomp"),
        flag("remarks", "Explain how extended and OpenACC directives are translated"),
        flag(
            "show",
            "Print the compiler's command line and stop. Also --showme:compile and --showme:link",
        ),
    ])
}
