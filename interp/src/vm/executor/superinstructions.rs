//! Static superinstructions: handlers that execute two consecutive instructions.
//!
//! A dispatch costs about as much as an operation, so common pairs share one. See Ertl and Gregg,
//! *Optimizing indirect branch prediction accuracy in virtual machine interpreters* (2003). The
//! second instruction keeps its own fields and handler. It can still be a jump target, and the
//! runtime can stop or resume there, so superinstructions are transparent to the rest of the VM.
//!
//! A table has a handler for every combination of a first and a second variant, so each added
//! variant costs a row or column of handlers in every release build. Variants are written as
//! `Opcode[modes of a and b, …]`, with accumulator modes last so that they take precedence.

use super::dispatch::{ExecuteInst, Handler, Specialised, run_handler};
use super::variant::{A, I, OpcodeVariant, R};
use crate::vm::operations::{self, Opcode};

/// Returns the superinstruction handler for `first` followed by `second`, if there is one. Fused
/// tables are searched only if `is_fusable`.
pub(super) fn find_superinstruction(
    first: OpcodeVariant,
    second: OpcodeVariant,
    is_fusable: bool,
) -> Option<Handler> {
    let mut tables = TABLES.iter().filter(|table| is_fusable || !table.is_fused);
    tables
        .find_map(|table| Some(table.handlers[table.rows.get(first)?][table.columns.get(second)?]))
}

/// The handlers for the Cartesian product of two sets of variants that often occur in sequence.
pub(super) struct SuperinstructionTable {
    /// Whether the first result is passed only in an accumulator, and not stored to its register.
    pub is_fused: bool,
    /// The variants of the first instruction.
    pub rows: VariantIndexMap,
    /// The variants of the second instruction.
    pub columns: VariantIndexMap,
    handlers: &'static [&'static [Handler]],
}

/// Maps each opcode variant to the index of the best listed variant whose handler can execute it.
pub(super) struct VariantIndexMap {
    #[cfg(test)]
    pub variants: &'static [OpcodeVariant],
    indices: [Option<u8>; OpcodeVariant::COUNT],
}

impl VariantIndexMap {
    /// Unless `exact_modes` is set, a register mode in `variants` also matches the accumulator
    /// mode, since the register has the same value. If several variants match, the last one is
    /// used.
    const fn new(variants: &'static [OpcodeVariant], exact_modes: bool) -> VariantIndexMap {
        let mut indices = [None; OpcodeVariant::COUNT];
        let mut index = 0;
        while index < variants.len() {
            let variant = variants[index];
            let a = if exact_modes { variant.a } else { A };
            let b = if exact_modes || variant.b != R { variant.b } else { A };
            indices[variant.index()] = Some(index as u8);
            indices[OpcodeVariant { a, ..variant }.index()] = Some(index as u8);
            indices[OpcodeVariant { b, ..variant }.index()] = Some(index as u8);
            indices[OpcodeVariant { a, b, ..variant }.index()] = Some(index as u8);
            index += 1;
        }
        VariantIndexMap {
            #[cfg(test)]
            variants,
            indices,
        }
    }

    fn get(&self, variant: OpcodeVariant) -> Option<usize> {
        self.indices[variant.index()].map(usize::from)
    }
}

macro_rules! table {
    (
        fused: $fused:literal
        first { $($first:ident [$($a1:ident $b1:ident),*])* }
        second { $($second:ident [$($a2:ident $b2:ident),*])* }
    ) => {{
        struct Row<First>(First);

        impl<First: ExecuteInst> Row<First> {
            const HANDLERS: &[Handler] =
                &[$($(run_handler::<First, Specialised<operations::$second, $a2, $b2>, $fused>,)*)*];
        }

        SuperinstructionTable {
            is_fused: $fused,
            rows: VariantIndexMap::new(
                &[$($(OpcodeVariant { opcode: Opcode::$first, a: $a1, b: $b1 },)*)*],
                false,
            ),
            columns: VariantIndexMap::new(
                &[$($(OpcodeVariant { opcode: Opcode::$second, a: $a2, b: $b2 },)*)*],
                $fused,
            ),
            handlers: &[$($(Row::<Specialised<operations::$first, $a1, $b1>>::HANDLERS,)*)*],
        }
    }};
}

/// The tables in search order. Builds without sibling calls omit them, to save compile time.
pub(super) static TABLES: &[SuperinstructionTable] = if cfg!(sibling_calls) {
    &[I64_FUSED, INT_FUSED, FLOAT_FUSED, I64, INT, FLOAT, WORD_THEN_FLOAT, TAGGED]
} else {
    &[]
};

const I64_FUSED: SuperinstructionTable = table! {
    fused: true
    first {
        Add[R R, R I, A R] Sub[R R] Mul[R R, R I, A R] Div[R R] Rem[R R] RemPow2[R I] Eq[R R]
        Load[R R, R I, R A]
    }
    second {
        Add[A R, A I] Sub[A R, R A] Mul[A R, A I] RemConst[A I] DivPow2[A I]
        Load[R A] Store[A R, R A, A I] StoreReversed[A I]
        IfEq[A R, A I] IfNe[A R, A I] IfLt[A R, R A] IfGe[A R, R A] IfEither[A R]
        Call[A R] CallTwo[A R, R A] Return[R A]
    }
};

const I64: SuperinstructionTable = table! {
    fused: false
    first {
        Move[R R, R I] Add[R R, R I, A R] Sub[R R] Mul[R R, R I] Div[R R] Rem[R R]
        RemConst[R I] DivPow2[R I] Eq[R R]
        PtrAdd[R R, R I] Load[R R, R I, R A] Store[R R, R I] StoreReversed[R I]
        IfEq[R R, R I] IfNe[R R, R I] IfLt[R R, R I, A R] IfGe[R R, R I, A R]
    }
    second {
        Move[R R, R I] Add[R R, R I] Sub[R R] Mul[R R, R I] Div[R R] Rem[R R]
        RemConst[R I] DivPow2[R I] RemPow2[R I] Eq[R R]
        PtrAdd[R R, R I] Load[R R, R I] Store[R R, R I] StoreReversed[R I]
        IfEq[R R, R I] IfNe[R R, R I] IfLt[R R, R I, A R, R A] IfGe[R R, R I, A R, R A]
        Goto[R R] Call[R R] CallTwo[R R] Return[R R, R I]
    }
};

const INT_FUSED: SuperinstructionTable = table! {
    fused: true
    first {
        IntAdd[R R, R I, A R] IntSub[R R] IntMul[R R, R I, A R] IntRem[R R] IntRemConst[R I]
        IntRemPow2[R I] Index[R R, R A]
    }
    second {
        IntAdd[A R, A I] IntMul[A R] IntRemConst[A I] Index[R A] SetIndex[A R, R A]
        IfEq[A I] IfNe[A I] IntIfLt[A R, R A] IntIfGe[A R, R A]
        Call[A R] CallTwo[A R, R A] Return[R A]
    }
};

const INT: SuperinstructionTable = table! {
    fused: false
    first {
        Move[R R, R I] IntAdd[R R, R I] IntSub[R R] IntMul[R R, R I] IntDivPow2[R I]
        Index[R R, R A] SetIndex[R R, R I] IfEq[R I] IfNe[R I] IntIfLt[R R, R I] IntIfGe[R R, R I]
    }
    second {
        Move[R R, R I] IntAdd[R R, R I] IntSub[R R] IntMul[R R, R I] IntRem[R R]
        IntRemPow2[R I] IntDivPow2[R I] Index[R R] SetIndex[R R] IfEq[R I] IfNe[R I]
        IntIfLt[R R, R I, A R, R A] IntIfGe[R R, R I, A R, R A]
        Goto[R R] CallTwo[R R] Return[R R, R I]
    }
};

const FLOAT_FUSED: SuperinstructionTable = table! {
    fused: true
    first {
        FAdd[R R, R I, A R] FSub[R R, A R] FMul[R R, R I, A R, A I] FDiv[R R] FDivReversed[R I]
    }
    second { FAdd[A R, A I] FSub[A R, R A] FMul[A R, A I] FDiv[A R, R A] FDivReversed[A I] }
};

const FLOAT: SuperinstructionTable = table! {
    fused: false
    first { FAdd[R R, R I, A R] FSub[R R, A R] FMul[R R, R I, A R] FDiv[R R] }
    second {
        Move[R R] Add[R R, R I] Load[R R, R I] Store[R R] StoreReversed[R I]
        FAdd[R R, R I] FSub[R R] FMul[R R, R I] FDiv[R R]
        IfFLt[R R, R I] IfFLe[R R, R I] UnlessFLt[R R, R I] UnlessFLe[R R, R I]
        IfFGt[R I] UnlessFGt[R I]
    }
};

const WORD_THEN_FLOAT: SuperinstructionTable = table! {
    fused: false
    first { Move[R R, R I] Add[R I] Load[R R, R I, R A] Store[R R] IfGe[R R] UnlessFLe[R R] }
    second { FAdd[R R, R I] FSub[R R] FMul[R R, R I] FDiv[R R] FDivReversed[R I] }
};

const TAGGED: SuperinstructionTable = table! {
    fused: false
    first {
        Move[R R] And[R I] IsInt[R R] UntagInt[R R] Field[R I] LoadCapture[R I]
        InitSlots[R R] MakeOne[R R] MakeTwo[R R]
    }
    second {
        Move[R R] IfEq[R I] IfNe[R I] UntagInt[R R] Field[R I] LoadCapture[R I]
        MakeOne[R R] MakeTwo[R R] Call[R R] Return[R R] TailApply[R I]
    }
};
