//! Tag inference: finds the variables whose tagged value has the same run-time tag on every path.
//!
//! Like SCCP, this is an optimistic sparse analysis over a three-level lattice. It can therefore
//! prove that a record keeps its shape in a loop that only updates its fields.

use cranelift_entity::SecondaryMap;
use imp_ir::{CsrMap, FuncId, Function, InstData, Op, Operand, Shape, Symbol, Symbols, Type, Var};

/// The run-time tag of a tagged value: everything about it except its components.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum TagKind {
    Null,
    /// An integer or a boolean.
    Scalar(Type),
    /// An array, with its type and brand.
    Array(Type, Symbol),
    Record(Shape),
    /// A closure, with its function and its number of captured values.
    Closure(FuncId, usize),
}

impl TagKind {
    /// Returns the kind of value that `data` constructs from its operands, if it is a constructor.
    pub fn from_constructor(func: &Function, data: &InstData) -> Option<TagKind> {
        Some(match data.op {
            Op::Tag => TagKind::Scalar(func.type_of(data.args[0])),
            Op::TagArray(brand) => TagKind::Array(func.type_of(data.args[0]), brand),
            Op::Record(shape) => TagKind::Record(shape),
            Op::Closure(callee) => TagKind::Closure(callee, data.args.len()),
            _ => return None,
        })
    }

    /// Returns the operation that constructs a value of this kind, and the types of its operands.
    pub fn to_constructor(self, symbols: &Symbols) -> Option<(Op, Vec<Type>)> {
        Some(match self {
            TagKind::Null => return None,
            TagKind::Scalar(ty) => (Op::Tag, vec![ty]),
            TagKind::Array(ty, brand) => (Op::TagArray(brand), vec![ty]),
            TagKind::Record(shape) => {
                (Op::Record(shape), vec![Type::Any; symbols.fields(shape).len()])
            }
            TagKind::Closure(callee, capture_count) => {
                (Op::Closure(callee), vec![Type::Any; capture_count])
            }
        })
    }
}

/// The lattice of the analysis, from top to bottom.
#[derive(Clone, Copy, Default, PartialEq)]
enum TagLattice {
    #[default]
    Unreached,
    Known(TagKind),
    Overdefined,
}

impl TagLattice {
    /// The transfer function for a copy, if `updated_field` is `None`, or for a record update.
    fn transfer(
        self,
        updated_field: Option<Symbol>,
        mut extend_shape: impl FnMut(Shape, Symbol) -> Option<Shape>,
    ) -> TagLattice {
        match (self, updated_field) {
            (_, None) => self,
            (TagLattice::Known(TagKind::Record(shape)), Some(field)) => {
                match extend_shape(shape, field) {
                    Some(shape) => TagLattice::Known(TagKind::Record(shape)),
                    None => TagLattice::Overdefined,
                }
            }
            _ => TagLattice::Overdefined,
        }
    }
}

/// The result of tag inference for one function.
pub(crate) struct InferredTags(SecondaryMap<Var, TagLattice>);

impl InferredTags {
    /// Runs the analysis using only the record shapes that `symbols` already contains.
    pub fn new(func: &Function, symbols: &Symbols) -> InferredTags {
        InferredTags::with_shape_transitions(func, |shape, field| {
            symbols.find_extended_shape(shape, field)
        })
    }

    /// Runs the analysis. `extend_shape(shape, field)` returns the shape of a record after `field`
    /// is set, or `None` if that is unknown.
    pub fn with_shape_transitions(
        func: &Function,
        mut extend_shape: impl FnMut(Shape, Symbol) -> Option<Shape>,
    ) -> InferredTags {
        // Each entry is a variable, and a lattice value to meet it with.
        let mut worklist: Vec<(Var, TagLattice)> =
            func.params.iter().map(|&param| (param, TagLattice::Overdefined)).collect();
        // The value-flow graph. An edge through a record update is labelled with the field.
        let mut flow_edges = Vec::new();
        for data in func.insts().map(|inst| &func[inst]) {
            let (dests, updated_field) = match data.op {
                Op::Jump(target) => (&func[target].params[..], None),
                Op::Copy => (data.dest.as_slice(), None),
                Op::With(field) => (data.dest.as_slice(), Some(field)),
                _ => {
                    if let Some(dest) = data.dest {
                        let kind = TagKind::from_constructor(func, data);
                        worklist
                            .push((dest, kind.map_or(TagLattice::Overdefined, TagLattice::Known)));
                    }
                    continue;
                }
            };
            for (&dest, &source) in dests.iter().zip(&data.args) {
                if func[dest].ty != Type::Any {
                    continue;
                }
                if let Some(source) = source.var() {
                    flow_edges.push((source, (dest, updated_field)));
                } else {
                    // Null is the only tagged constant.
                    let null = TagLattice::Known(TagKind::Null);
                    worklist.push((dest, null.transfer(updated_field, &mut extend_shape)));
                }
            }
        }

        let flow_edges = CsrMap::<Var, _>::new(func.var_count(), &flow_edges);
        let mut lattice = SecondaryMap::<Var, TagLattice>::new();
        while let Some((var, incoming)) = worklist.pop() {
            lattice[var] = match lattice[var] {
                current if current == incoming => continue,
                TagLattice::Overdefined => continue,
                TagLattice::Unreached => incoming,
                TagLattice::Known(_) => TagLattice::Overdefined,
            };
            for &(dest, updated_field) in &flow_edges[var] {
                worklist.push((dest, lattice[var].transfer(updated_field, &mut extend_shape)));
            }
        }
        InferredTags(lattice)
    }

    /// Returns the kind of the tagged `operand`, if it is the same on every path.
    pub fn get_kind(&self, operand: Operand) -> Option<TagKind> {
        match operand.var().map(|var| self.0[var]) {
            None => Some(TagKind::Null),
            Some(TagLattice::Known(kind)) => Some(kind),
            Some(_) => None,
        }
    }
}
