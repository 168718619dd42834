//! A direct interpreter for the generated programs, with dynamically typed values as in brili.

use std::collections::HashMap;

#[derive(Clone, Copy)]
pub enum Value {
    Int(i64),
    Float(f64),
    Bool(bool),
    Char,
    /// An index into the only allocation.
    Pointer(usize),
    Undef,
}

type Environment<'p> = HashMap<&'p str, Value>;

#[derive(Default)]
pub struct Model<'p> {
    vars: Environment<'p>,
    shadows: Environment<'p>,
    /// The variables at each active `speculate`.
    checkpoints: Vec<Environment<'p>>,
    memory: [Option<Value>; 2],
    previous_label: Option<&'p str>,
    current_label: Option<&'p str>,
    pub output: String,
    pub executed: u64,
}

impl<'p> Model<'p> {
    /// Runs `items` with the variables `args`. Returns `None` on a run-time error.
    pub fn run(&mut self, items: &'p [String], args: Environment<'p>) -> Option<()> {
        self.vars = args;
        let mut index = 0;
        while let Some(item) = items.get(index) {
            index += 1;
            if item.starts_with('.') {
                self.previous_label = self.current_label.replace(item);
                continue;
            }
            self.executed += 1;
            let (dest, operation) = item.split_once('=').unwrap_or(("", item));
            let dest: Vec<&str> = dest.split_whitespace().collect();
            let tokens: Vec<&str> = operation.split_whitespace().collect();
            if let [name, ..] = dest[..] {
                match self.evaluate(name, dest.get(2).copied(), &tokens)? {
                    Some(value) => self.vars.insert(name, value),
                    None => self.vars.remove(name),
                };
            } else if let Some(label) = self.execute(&tokens)? {
                index = items.iter().position(|item| item == label).unwrap();
            }
        }
        self.checkpoints.is_empty().then_some(())
    }

    /// Returns the new value of `dest`, where the inner `None` means unassigned.
    fn evaluate(&mut self, dest: &str, ty: Option<&str>, tokens: &[&str]) -> Option<Option<Value>> {
        Some(Some(match *tokens {
            ["const", "'a'"] => Value::Char,
            ["const", text @ ("true" | "false")] => Value::Bool(text == "true"),
            ["const", text] if ty == Some("float") => Value::Float(text.parse().unwrap()),
            ["const", text] => Value::Int(text.parse::<f64>().unwrap().floor() as i64),
            ["add", a, b] => Value::Int(self.get_int(a)?.wrapping_add(self.get_int(b)?)),
            ["lt", a, b] => Value::Bool(self.get_int(a)? < self.get_int(b)?),
            ["and", a, b] => Value::Bool(self.get_bool(a)? && self.get_bool(b)?),
            ["or", a, b] => Value::Bool(self.get_bool(a)? || self.get_bool(b)?),
            ["id", a] => *self.vars.get(a)?,
            ["get"] => *self.shadows.get(dest)?,
            ["undef"] => Value::Undef,
            ["alloc", _] => Value::Pointer(0),
            ["ptradd", _, _] => Value::Pointer(1),
            ["load", pointer] => self.memory[self.get_index(pointer)]?,
            ["call", _, a] => {
                let value = self.get_value(a).filter(|_| self.checkpoints.is_empty())?;
                self.output += &format!("{}\n", format_value(value));
                self.executed += 2;
                (ty == Some("any") || matches!(value, Value::Int(_))).then_some(value)?
            }
            _ => {
                let (args, labels) = tokens[1..].split_at(tokens.len() / 2);
                let previous_label = self.previous_label?;
                let index = labels.iter().position(|&label| label == previous_label);
                return Some(index.and_then(|index| self.vars.get(args[index]).copied()));
            }
        }))
    }

    /// Executes an instruction without a destination, and returns the label that it jumps to.
    fn execute(&mut self, tokens: &[&'p str]) -> Option<Option<&'p str>> {
        match *tokens {
            ["jmp", label] => return Some(Some(label)),
            ["br", a, yes, no] => return Some(Some(if self.get_bool(a)? { yes } else { no })),
            ["guard", a, label] if !self.get_bool(a)? => {
                self.vars = self.checkpoints.pop()?;
                return Some(Some(label));
            }
            ["speculate"] => self.checkpoints.push(self.vars.clone()),
            ["commit"] if self.checkpoints.is_empty() => return None,
            ["commit"] => self.checkpoints.clear(),
            ["print", a, b] => {
                let [a, b] = [self.get_value(a)?, self.get_value(b)?].map(format_value);
                self.output += &format!("{a} {b}\n");
            }
            ["set", shadow, a] => drop(self.shadows.insert(shadow, *self.vars.get(a)?)),
            ["store", pointer, a] => {
                self.memory[self.get_index(pointer)] = Some(self.get_value(a)?)
            }
            _ => {}
        }
        Some(None)
    }

    fn get_value(&self, name: &str) -> Option<Value> {
        self.vars.get(name).copied().filter(|value| !matches!(value, Value::Undef))
    }

    fn get_int(&self, name: &str) -> Option<i64> {
        if let Value::Int(value) = self.get_value(name)? { Some(value) } else { None }
    }

    fn get_bool(&self, name: &str) -> Option<bool> {
        if let Value::Bool(value) = self.get_value(name)? { Some(value) } else { None }
    }

    fn get_index(&self, pointer: &str) -> usize {
        let Value::Pointer(index) = self.vars[pointer] else { panic!("`{pointer}` was assigned") };
        index
    }
}

fn format_value(value: Value) -> String {
    match value {
        Value::Int(value) => value.to_string(),
        Value::Float(value) => format!("{value:.17}"),
        Value::Bool(value) => value.to_string(),
        Value::Char => "a".to_owned(),
        Value::Pointer(_) | Value::Undef => unreachable!("only scalars are printed"),
    }
}
