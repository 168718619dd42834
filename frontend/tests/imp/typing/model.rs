//! A reference model of the type system, in which a type is a membership predicate on values.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use fastrand::Rng;

pub type Fields<T> = BTreeMap<char, T>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    Null,
    /// An empty `int[]`.
    Array,
    Record(Fields<Value>),
}

#[derive(Clone)]
pub enum Type {
    Int,
    Null,
    Any,
    /// `int[]`, with this equivalent syntax for `int`.
    Array(&'static str),
    /// The named type with this index.
    Name(usize),
    Record(Fields<Type>),
    Not(Box<Type>),
    And(Box<[Type; 2]>),
    Or(Box<[Type; 2]>),
}

/// The parameters of the random type generator.
pub struct Grammar {
    /// The record shapes, each as a string of one-letter field names.
    pub shapes: &'static [&'static str],
    /// The number of named types.
    pub name_count: usize,
}

impl Grammar {
    /// Returns a type of depth at most `size`, in which records nest at most `record_depth` deep.
    pub fn generate_type(&self, rng: &mut Rng, size: usize, record_depth: usize) -> Type {
        let generate_operand = |rng: &mut Rng| self.generate_type(rng, size - 1, record_depth);
        match rng.u8(..12) {
            _ if size == 0 => self.generate_leaf(rng),
            0..4 if record_depth > 0 => self.generate_record(rng, size - 1, record_depth - 1),
            4..7 => Type::Or(Box::new([generate_operand(rng), generate_operand(rng)])),
            7 => Type::And(Box::new([generate_operand(rng), generate_operand(rng)])),
            8 | 9 => Type::Not(Box::new(generate_operand(rng))),
            _ => self.generate_leaf(rng),
        }
    }

    /// Returns a contractive type, valid as a definition: names occur only inside records.
    pub fn generate_definition(&self, rng: &mut Rng) -> Type {
        let base = Grammar { name_count: 0, ..*self }.generate_type(rng, 1, 1);
        let recursive = self.generate_record(rng, 2, 1);
        let union = Type::Or(Box::new([base, recursive]));
        if rng.u8(..5) == 0 { Type::Not(Box::new(union)) } else { union }
    }

    fn generate_record(&self, rng: &mut Rng, size: usize, record_depth: usize) -> Type {
        let shape = self.shapes[rng.usize(..self.shapes.len())];
        Type::Record(
            shape.chars().map(|name| (name, self.generate_type(rng, size, record_depth))).collect(),
        )
    }

    fn generate_leaf(&self, rng: &mut Rng) -> Type {
        match rng.usize(..8 + 3 * self.name_count) {
            0..3 => Type::Int,
            3..5 => Type::Null,
            5 | 6 => Type::Any,
            7 => Type::Array(["int", "(int & !null)"][rng.usize(..2)]),
            _ => Type::Name(rng.usize(..self.name_count)),
        }
    }

    /// Returns all values whose records nest at most `depth` deep. `{}` represents all other
    /// shapes.
    pub fn enumerate_values(&self, depth: usize) -> Vec<Value> {
        let mut values =
            vec![Value::Int(0), Value::Null, Value::Array, Value::Record(Fields::new())];
        let field_values = if depth == 0 { Vec::new() } else { self.enumerate_values(depth - 1) };
        for shape in self.shapes {
            let mut records = vec![Fields::new()];
            for name in shape.chars() {
                let add_field = |fields: &Fields<Value>, field: &Value| {
                    fields.clone().into_iter().chain([(name, field.clone())]).collect()
                };
                records = records
                    .iter()
                    .flat_map(|record| field_values.iter().map(|value| add_field(record, value)))
                    .collect();
            }
            values.extend(records.into_iter().map(Value::Record));
        }
        values
    }
}

impl Type {
    /// Whether `value` is a member of this type. `definitions` defines the named types.
    pub fn contains(&self, value: &Value, definitions: &[Type]) -> bool {
        match (self, value) {
            (Type::Int, Value::Int(_)) | (Type::Null, Value::Null) | (Type::Any, _) => true,
            (Type::Array(_), Value::Array) => true,
            (Type::Name(index), _) => definitions[*index].contains(value, definitions),
            (Type::Record(types), Value::Record(values)) => {
                types.keys().eq(values.keys())
                    && types
                        .values()
                        .zip(values.values())
                        .all(|(ty, field)| ty.contains(field, definitions))
            }
            (Type::Not(ty), _) => !ty.contains(value, definitions),
            (Type::And(operands), _) => operands.iter().all(|ty| ty.contains(value, definitions)),
            (Type::Or(operands), _) => operands.iter().any(|ty| ty.contains(value, definitions)),
            _ => false,
        }
    }
}

/// Returns the `type` declarations for `definitions`.
pub fn format_declarations(definitions: &[Type]) -> String {
    definitions.iter().enumerate().map(|(index, ty)| format!("type T{index} = {ty};\n")).collect()
}

pub fn write_fields<T: Display>(f: &mut Formatter, fields: &Fields<T>) -> fmt::Result {
    let fields: Vec<_> = fields.iter().map(|(name, field)| format!("{name}: {field}")).collect();
    write!(f, "{{{}}}", fields.join(", "))
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Value::Int(value) => write!(f, "{value}"),
            Value::Null => write!(f, "null"),
            Value::Array => write!(f, "[]"),
            Value::Record(fields) => write_fields(f, fields),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Type::Int => write!(f, "int"),
            Type::Null => write!(f, "null"),
            Type::Any => write!(f, "any"),
            Type::Array(element) => write!(f, "{element}[]"),
            Type::Name(index) => write!(f, "T{index}"),
            Type::Record(fields) => write_fields(f, fields),
            Type::Not(ty) => write!(f, "!{ty}"),
            Type::And(operands) => write!(f, "({} & {})", operands[0], operands[1]),
            Type::Or(operands) => write!(f, "({} | {})", operands[0], operands[1]),
        }
    }
}
