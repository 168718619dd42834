//! Puts the command line into a canonical form for clap.
//!
//! clap does all parsing and validation, but its grammar cannot express three conventions:
//!
//! | Convention                                       | As typed      | Canonical form   |
//! |--------------------------------------------------|---------------|------------------|
//! | Options may precede the subcommand               | `-v run f`    | `run -v f`       |
//! | Any negative float is an operand                 | `f -.5 -q`    | `-q -- f -.5`    |
//! | The value of `-O` is optional and only attached  | `-qO f`       | `-qO2 f`         |
//!
//! Arguments are permuted as by GNU `getopt`, using clap's option definitions to keep each option
//! together with its values. Operands and option values are never modified.

use std::ffi::{OsStr, OsString};

use clap::{Arg, Command};

/// The short name of the optimisation level option.
const LEVEL_OPTION: char = 'O';

/// The level that a bare `-O` selects.
const DEFAULT_LEVEL: &str = "2";

/// Returns the canonical form of `argv` for `root`. Both start with the program name.
pub fn canonicalise_args(root: &Command, argv: Vec<OsString>) -> Vec<OsString> {
    // Options before the subcommand are also looked up in the first subcommand that is named.
    let named_subcommand = argv.iter().skip(1).find_map(|arg| root.find_subcommand(arg));
    let mut scope: Vec<&Command> = std::iter::once(root).chain(named_subcommand).collect();
    let mut argv = argv.into_iter();
    let mut canonical: Vec<OsString> = argv.next().into_iter().collect();
    let mut has_subcommand = false;
    let mut operands = Vec::new();
    let mut has_separator = false;
    while let Some(mut arg) = argv.next() {
        if arg == "--" {
            has_separator = true;
            operands.extend(argv.by_ref());
        } else if is_option(&arg) {
            let value_count = match find_separate_value_option(&scope, &arg) {
                Some(option) if option.get_short() == Some(LEVEL_OPTION) => {
                    arg.push(DEFAULT_LEVEL);
                    0
                }
                Some(option) => option.get_num_args().map_or(1, |range| range.min_values()),
                None => 0,
            };
            let expected_len = canonical.len() + 1 + value_count;
            canonical.push(arg);
            canonical.extend(argv.by_ref().take(value_count));
            if canonical.len() < expected_len {
                // Leave the option last, so that clap reports its missing value.
                return canonical;
            }
        } else if !has_subcommand
            && operands.is_empty()
            && let Some(subcommand) = root.find_subcommand(&arg)
        {
            has_subcommand = true;
            scope = vec![subcommand];
            canonical.insert(1, arg);
        } else {
            has_separator |= arg.as_encoded_bytes().starts_with(b"-");
            operands.push(arg);
        }
    }
    if has_separator {
        canonical.push("--".into());
    }
    canonical.extend(operands);
    canonical
}

/// Returns whether `arg` starts with a hyphen, and is neither `-` nor a negative number.
fn is_option(arg: &OsStr) -> bool {
    let text = arg.to_string_lossy();
    text.starts_with('-') && text != "-" && text.parse::<f64>().is_err()
}

/// Returns the option in `arg` that takes a value but has none attached: `--html` but not
/// `--html=f`, and the `-o` of `-qo` but not of `-qof`.
fn find_separate_value_option<'a>(scope: &[&'a Command], arg: &OsStr) -> Option<&'a Arg> {
    let text = arg.to_str()?;
    if let Some(name) = text.strip_prefix("--") {
        return find_value_option(scope, |option| {
            option.get_long() == Some(name)
                || option.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
        });
    }
    let mut letters = text.chars().skip(1);
    let option = letters
        .find_map(|letter| find_value_option(scope, |option| option.get_short() == Some(letter)));
    // Any remaining letters are the attached value.
    if letters.next().is_some() { None } else { option }
}

/// Returns the first option of the commands in `scope` that `predicate` accepts, unless it is a flag.
fn find_value_option<'a>(
    scope: &[&'a Command],
    predicate: impl Fn(&Arg) -> bool,
) -> Option<&'a Arg> {
    let mut options = scope.iter().flat_map(|command| command.get_arguments());
    let option = options.find(|option| predicate(option));
    option.filter(|option| option.get_action().takes_values())
}
