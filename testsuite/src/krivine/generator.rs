//! A type-directed generator of random λc programs. A random untyped term nearly always terminates
//! within a few steps, so these terms are simply typed, except for about 1% of ill-typed subterms.

use fastrand::Rng;

const DECLARATIONS: &str = "\
data list 1 = nil | cons 2;
data nat 0 = zero | succ 1;
axiom excluded_middle;
axiom unproved;
";

#[derive(Clone, PartialEq)]
enum Type {
    /// A literal, or a variable bound to one.
    Integer,
    /// A term that is run for its side effects.
    Command,
    List,
    Nat,
    Function(Box<Type>, Box<Type>),
}

fn make_function_type(parameter: Type, result: Type) -> Type {
    Type::Function(parameter.into(), result.into())
}

struct TermGenerator {
    rng: Rng,
    /// The types of the variables in scope. The variable at index `i` is named `x{i}`.
    scope: Vec<Type>,
}

/// Returns a program whose `main` takes one integer, and a term for `--eval` in that program.
pub fn generate_program(seed: u64) -> (String, String) {
    let mut generator = TermGenerator { rng: Rng::with_seed(seed), scope: Vec::new() };
    let mut text = DECLARATIONS.to_owned();
    for index in 0..generator.rng.usize(..4) {
        let ty = make_function_type(generator.generate_type(2), generator.generate_result_type());
        text += &format!("x{index} := {};\n", generator.generate_term(&ty, 12));
        generator.scope.push(ty);
    }
    text +=
        &format!("main := {};\n", generator.generate_lambda(&[Type::Integer], &Type::Command, 60));
    let eval_type = generator.generate_result_type();
    (text, generator.generate_lambda(&[Type::Integer], &eval_type, 30))
}

impl TermGenerator {
    fn generate_result_type(&mut self) -> Type {
        self.rng
            .choice([Type::Command, Type::Command, Type::List, Type::Nat])
            .expect("the array is non-empty")
    }

    fn generate_type(&mut self, depth: usize) -> Type {
        match self.rng.usize(..6) {
            0 | 1 => Type::Integer,
            2 | 3 if depth > 0 => {
                make_function_type(self.generate_type(depth - 1), self.generate_result_type())
            }
            _ => self.generate_result_type(),
        }
    }

    /// Returns an abstraction with binders of `parameter_types` and a body of type `body_type`.
    fn generate_lambda(
        &mut self,
        parameter_types: &[Type],
        body_type: &Type,
        size: usize,
    ) -> String {
        let outer_depth = self.scope.len();
        self.scope.extend_from_slice(parameter_types);
        let names: Vec<_> =
            (outer_depth..self.scope.len()).map(|index| format!("x{index}")).collect();
        let body = self.generate_term(body_type, size);
        self.scope.truncate(outer_depth);
        format!("(\\{}. {body})", names.join(" "))
    }

    /// Returns a term of type `ty`, with at most about `size` constructs.
    fn generate_term(&mut self, ty: &Type, size: usize) -> String {
        if self.rng.usize(..100) == 0 {
            let ill_typed =
                [".type", "unproved", "7", ".cc", ".add", ".le 1", ".fix_2_2", "cons", "succ"];
            return format!("({})", ill_typed[self.rng.usize(..ill_typed.len())]);
        }
        if (size == 0 || self.rng.usize(..3) == 0 || *ty == Type::Integer)
            && let Some(call) = self.generate_call(ty, size)
        {
            return call;
        }
        match ty {
            Type::Integer => self.generate_literal(),
            _ if size == 0 || self.rng.usize(..4) == 0 => {
                self.generate_introduction(ty, size.saturating_sub(1))
            }
            _ => format!("({})", self.generate_computation(ty, size - 1)),
        }
    }

    fn generate_literal(&mut self) -> String {
        let boundary_values =
            ["4611686018427387903", "-4611686018427387904", "100000000000000000000"];
        boundary_values
            .get(self.rng.usize(..40))
            .map_or_else(|| self.rng.i8(-2..9).to_string(), |&value| value.into())
    }

    /// Returns a variable applied to enough arguments to have type `ty`, if one is in scope.
    fn generate_call(&mut self, ty: &Type, size: usize) -> Option<String> {
        let mut candidates = Vec::new();
        for (index, mut result_type) in self.scope.iter().enumerate() {
            let mut parameters = Vec::new();
            while let Type::Function(parameter, result) = result_type
                && result_type != ty
                && size > 0
            {
                parameters.push((**parameter).clone());
                result_type = result;
            }
            if result_type == ty {
                candidates.push((index, parameters));
            }
        }
        let (index, parameters) = self.rng.choice(candidates)?;
        let arguments =
            parameters.iter().map(|ty| self.generate_term(ty, (size - 1) / parameters.len()));
        Some(format!("(x{index} {})", arguments.collect::<Vec<_>>().join(" ")))
    }

    /// Returns an introduction form of `ty`: an abstraction, a constructor or a `.print` command.
    fn generate_introduction(&mut self, ty: &Type, size: usize) -> String {
        let integer = self.generate_term(&Type::Integer, 0);
        match ty {
            Type::Function(parameter, result) => {
                self.generate_lambda(&[(**parameter).clone()], result, size)
            }
            Type::List if size == 0 => "(nil .type)".into(),
            Type::List => format!("(cons .type {integer} {})", self.generate_term(ty, size)),
            Type::Nat if size == 0 => "zero".into(),
            Type::Nat => format!("(succ {})", self.generate_term(ty, size)),
            _ if size == 0 => format!("(.print {integer} .stop)"),
            _ => format!("(.print {integer} {})", self.generate_term(ty, size)),
        }
    }

    /// Returns a primitive operation, redex, case analysis or fixpoint that reduces to type `ty`.
    fn generate_computation(&mut self, ty: &Type, size: usize) -> String {
        let [a, b] = std::array::from_fn(|_| self.generate_term(&Type::Integer, 0));
        let half = size / 2;
        let third = size / 3;
        let other_type = self.generate_type(2);
        let make_function_from = |argument: &Type| make_function_type(argument.clone(), ty.clone());
        let tokens = match self.rng.usize(..13) {
            0 => vec![".print".into(), a, self.generate_term(ty, size)],
            1..=3 => {
                let name = [".add", ".add", ".sub", ".sub", ".mul", ".div"][self.rng.usize(..6)];
                vec![
                    name.into(),
                    a,
                    b,
                    self.generate_term(&make_function_from(&Type::Integer), size),
                ]
            }
            4 => {
                let name = if self.rng.bool() { ".le" } else { ".eq" };
                vec![name.into(), a, b, self.generate_term(ty, half), self.generate_term(ty, half)]
            }
            5 | 6 => vec![
                self.generate_term(&make_function_from(&other_type), half),
                self.generate_term(&other_type, half),
            ],
            7 => {
                let continuation = make_function_type(ty.clone(), self.generate_result_type());
                vec![".cc".into(), self.generate_term(&make_function_from(&continuation), size)]
            }
            8 => {
                let refutation = make_function_type(other_type.clone(), Type::Command);
                let branches = [other_type, refutation]
                    .map(|ty| self.generate_term(&make_function_from(&ty), half));
                vec!["excluded_middle".into(), branches.join(" ")]
            }
            9 => {
                let list = self.generate_term(&Type::List, third);
                let nil_branch = self.generate_term(ty, third);
                let cons_branch = self.generate_lambda(&[Type::Integer, Type::List], ty, third);
                vec!["list%case".into(), list, nil_branch, cons_branch]
            }
            10 => {
                let [nat, zero, succ] = [&Type::Nat, ty, &make_function_from(&Type::Nat)]
                    .map(|ty| self.generate_term(ty, third));
                vec!["nat%case".into(), nat, zero, succ]
            }
            _ => vec![self.generate_fixpoint(ty, size), a],
        };
        tokens.join(" ")
    }

    /// Returns a fixpoint of functions that recurse on a decreasing counter. Some functions are
    /// wrapped in a redex, so that they reach `.fix` as run-time values.
    fn generate_fixpoint(&mut self, ty: &Type, size: usize) -> String {
        let count = self.rng.usize(1..4);
        let outer_depth = self.scope.len();
        let names: Vec<_> = (0..count).map(|index| format!("r{outer_depth}_{index}")).collect();
        let mut text = format!(".fix_{count}_{}", self.rng.usize(1..=count));
        for _ in 0..count {
            let base_case = self.generate_lambda(&[Type::Integer], ty, size / count / 3);
            let recursive_case =
                self.generate_lambda(&[Type::Integer, ty.clone()], ty, size / count / 2);
            let callee = &names[self.rng.usize(..count)];
            let names = names.join(" ");
            let body = format!(
                "(\\{names} n. .le n 0 ({base_case} n) \
                 (.sub n 1 (\\m. {recursive_case} m ({callee} m))))"
            );
            text = match self.rng.usize(..5) {
                0 => format!("(\\f. {text} f) {body}"),
                1 => format!("{text} ((\\f. f) {body})"),
                _ => format!("{text} {body}"),
            };
        }
        text
    }
}
