//! A program input: the arguments of `main`, and the values that `read` and `nondet` return.

use imp_ir::text::Printer;
use imp_ir::{Const, IBig, Module, Type, find_closest_name, format_count};

use crate::BufferedIo;

/// All the values that determine a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Input {
    /// One argument for each parameter of `main`.
    pub args: Vec<Const>,
    /// The values that `read` returns, in order. It traps once they are exhausted.
    pub reads: Vec<IBig>,
    /// The values that `nondet` returns, in order. It returns 0 once they are exhausted.
    pub nondets: Vec<IBig>,
}

/// A mismatch between command-line arguments and the parameters of `main`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the error messages document the variants")]
pub enum InputError {
    #[error("the program has no `main` function to run")]
    NoMain,
    #[error("`{name}` is not a parameter of the program{}; {parameters}", format_suggestion(.closest))]
    UnknownParameter { name: String, closest: Option<String>, parameters: String },
    #[error("unexpected extra argument `{argument}`; {parameters}")]
    ExtraArgument { argument: String, parameters: String },
    #[error("no argument is given for `{name}`; {parameters}")]
    MissingArgument { name: String, parameters: String },
    #[error("more than one argument is given for `{0}`")]
    DuplicateArgument(String),
    #[error("invalid value `{value}` for `{name}`: expected {expected}")]
    InvalidValue { value: String, name: String, expected: &'static str },
}

fn format_suggestion(closest: &Option<String>) -> String {
    closest.as_ref().map_or(String::new(), |name| format!(" (did you mean `{name}`?)"))
}

impl Input {
    /// Parses `arguments`, each either named (`name=value`) or positional. Parameters without an
    /// argument default to zero.
    pub fn parse(module: &Module, arguments: &[impl AsRef<str>]) -> Result<Input, InputError> {
        Input::parse_arguments(module, arguments, false)
    }

    /// Like [`Input::parse`], but if `require_all` is set, a missing argument is an error.
    pub fn parse_arguments(
        module: &Module,
        arguments: &[impl AsRef<str>],
        require_all: bool,
    ) -> Result<Input, InputError> {
        let params = list_main_parameters(module).ok_or(InputError::NoMain)?;
        let mut binder = ArgumentBinder { values: vec![None; params.len()], params };
        // Named arguments are bound first. Positional ones fill the remaining parameters in order.
        let mut positional = Vec::new();
        for argument in arguments.iter().map(AsRef::as_ref) {
            match argument.split_once('=') {
                Some((name, value)) if !name.is_empty() => binder.bind_named(name, value)?,
                _ => positional.push(argument),
            }
        }
        for argument in positional {
            binder.bind_positional(argument)?;
        }
        Ok(Input { args: binder.into_args(require_all)?, ..Input::default() })
    }

    /// Formats the arguments without their names, as brili expects them: `1`, `2`.
    pub fn format_values(&self, module: &Module) -> Vec<String> {
        let format_value = |arg: &Const| match arg {
            Const::I64(value) => value.to_string(),
            Const::Char(value) => value.to_string(),
            _ => Printer::new(module).write_constant(arg).finish(),
        };
        self.args.iter().map(format_value).collect()
    }

    /// Formats the arguments in the syntax that [`Input::parse`] accepts: `x=1`, `y=2`.
    pub fn format_arguments(&self, module: &Module) -> Vec<String> {
        let format_argument = |((name, _), value): (&(String, Type), String)| {
            // Bril JSON allows any name. Use the positional syntax if the name would be parsed as
            // an option or would not round-trip.
            let is_printable_name = !name.is_empty()
                && !name.starts_with('-')
                && !name.contains(|c: char| c == '=' || c.is_control());
            if is_printable_name { format!("{name}={value}") } else { value }
        };
        let params = list_main_parameters(module).unwrap_or_default();
        params.iter().zip(self.format_values(module)).map(format_argument).collect()
    }

    /// Formats the arguments, the `nondet` values and the `read` values on one line.
    pub fn describe(&self, module: &Module) -> String {
        let join = |values: &[IBig], separator| {
            values.iter().map(IBig::to_string).collect::<Vec<_>>().join(separator)
        };
        let mut parts = self.format_arguments(module);
        if !self.nondets.is_empty() {
            parts.push(format!("--nondet={}", join(&self.nondets, ",")));
        }
        if !self.reads.is_empty() {
            parts.push(format!("(reading {})", join(&self.reads, " ")));
        }
        if parts.is_empty() { "(none)".into() } else { parts.join(" ") }
    }

    /// Returns an in-memory host that supplies the `read` and `nondet` values of this input.
    pub fn to_buffered_io(&self) -> BufferedIo {
        BufferedIo::new(self.reads.clone(), self.nondets.clone())
    }
}

/// Binds command-line arguments to the parameters of `main`.
struct ArgumentBinder {
    params: Vec<(String, Type)>,
    /// The value bound to each parameter so far.
    values: Vec<Option<Const>>,
}

impl ArgumentBinder {
    fn bind_named(&mut self, name: &str, text: &str) -> Result<(), InputError> {
        let Some(index) = self.param_names().position(|param| param == name) else {
            return Err(InputError::UnknownParameter {
                name: name.into(),
                closest: find_closest_name(name, self.param_names()).map(str::to_owned),
                parameters: self.describe_params(),
            });
        };
        self.bind_param(index, text)
    }

    fn bind_positional(&mut self, text: &str) -> Result<(), InputError> {
        let Some(index) = self.find_unbound_param() else {
            let parameters = self.describe_params();
            return Err(InputError::ExtraArgument { argument: text.into(), parameters });
        };
        self.bind_param(index, text)
    }

    fn bind_param(&mut self, index: usize, text: &str) -> Result<(), InputError> {
        let (name, ty) = &self.params[index];
        let value = parse_value(text, *ty).map_err(|expected| InputError::InvalidValue {
            value: text.into(),
            name: name.clone(),
            expected,
        })?;
        if self.values[index].is_some() {
            return Err(InputError::DuplicateArgument(name.clone()));
        }
        self.values[index] = Some(value);
        Ok(())
    }

    /// Returns one value per parameter. An unbound parameter is zero, or an error if `require_all`.
    fn into_args(self, require_all: bool) -> Result<Vec<Const>, InputError> {
        if require_all && let Some(index) = self.find_unbound_param() {
            let name = self.params[index].0.clone();
            return Err(InputError::MissingArgument { name, parameters: self.describe_params() });
        }
        let bindings = self.values.into_iter().zip(self.params);
        Ok(bindings.map(|(value, (_, ty))| value.unwrap_or(Const::zero(ty))).collect())
    }

    fn find_unbound_param(&self) -> Option<usize> {
        self.values.iter().position(Option::is_none)
    }

    fn param_names(&self) -> impl Iterator<Item = &str> {
        self.params.iter().map(|(name, _)| name.as_str())
    }

    fn describe_params(&self) -> String {
        if self.params.is_empty() {
            return "the program has no parameters".into();
        }
        let names = self.param_names().collect::<Vec<_>>().join(", ");
        format!("the program has {}: {names}", format_count(self.params.len(), "parameter"))
    }
}

/// Returns the name and type of each parameter of `main`, or `None` if `module` has no `main`.
pub fn list_main_parameters(module: &Module) -> Option<Vec<(String, Type)>> {
    let main = &module.funcs[module.main()?];
    let params = main.params.iter().map(|&param| &main[param]);
    Some(params.map(|param| (module.symbols.format_name(param.name), param.ty)).collect())
}

/// Parses `text` as a value of type `ty`. The error describes the expected syntax.
pub fn parse_value(text: &str, ty: Type) -> Result<Const, &'static str> {
    match ty {
        Type::Int => text.parse().map(Const::Int).map_err(|_| "an integer"),
        Type::I64 => parse_i64(text.trim()).map(Const::I64).ok_or("a 64-bit integer"),
        Type::F64 => text.trim().parse().map(Const::float).map_err(|_| "a number"),
        Type::Bool => text.parse().map(Const::Bool).map_err(|_| "`true` or `false`"),
        Type::Char => text.parse().map(Const::Char).map_err(|_| "one character"),
        _ => Err("an array or pointer, which cannot be passed as an argument"),
    }
}

/// Parses an integral JavaScript number such as `1e3`, `5.0` or `0xff`, as brili does.
///
/// brili rounds integer literals above 2^53. This function parses them exactly, as brilirs does.
fn parse_i64(text: &str) -> Option<i64> {
    for (prefix, radix) in [("0x", 16), ("0o", 8), ("0b", 2)] {
        if let Some(digits) = text.to_ascii_lowercase().strip_prefix(prefix) {
            return u64::from_str_radix(digits, radix).ok()?.try_into().ok();
        }
    }
    if let Ok(integer) = text.parse() {
        return Some(integer);
    }
    let number: f64 = text.parse().ok()?;
    let is_representable = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
    if is_representable { Some(number as i64) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `arguments` for `main(a: int, b: i64)`, and formats the result or the error.
    fn parse_and_format(arguments: &[&str], require_all: bool) -> String {
        let text = "fun @main(a: int, b: i64) {\nentry:\nreturn\n}\n";
        let module = imp_ir::text::parse(text).unwrap();
        match Input::parse_arguments(&module, arguments, require_all) {
            Ok(input) => input.describe(&module),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn named_arguments_bind_before_positional_ones() {
        assert_eq!(parse_and_format(&["0xff", "a=1"], true), "a=1 b=255");
        assert_eq!(parse_and_format(&["b=1e3"], false), "a=0 b=1000");
    }

    #[test]
    fn invalid_arguments_are_reported() {
        for (arguments, expected) in [
            (&["c=1"][..], "`c` is not a parameter of the program"),
            (&["1", "2", "3"], "unexpected extra argument `3`; the program has 2 parameters: a, b"),
            (&["1"], "no argument is given for `b`"),
            (&["a=1", "a=2"], "more than one argument is given for `a`"),
            (&["b=1.5"], "invalid value `1.5` for `b`: expected a 64-bit integer"),
        ] {
            let message = parse_and_format(arguments, true);
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
