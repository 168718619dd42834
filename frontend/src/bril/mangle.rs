//! Name mangling, which distinguishes a Bril variable from its shadow variable in the IR.
//!
//! | IR | Bril |
//! |---|---|
//! | `x` | `x` |
//! | `x'` | the shadow variable that `set x ...` writes and `x: ... = get` reads |
//! | `x''` | `x'`, which is a valid name only in JSON |

use imp_ir::{Name, Symbols};

const SEPARATOR: char = '\'';

/// Returns the IR name for the Bril variable `name`, or for its shadow variable if `is_shadow`.
#[inline(always)]
pub(super) fn mangle_name(symbols: &mut Symbols, name: Name, is_shadow: bool) -> Name {
    if !is_shadow && !symbols.text(name.stem).bytes().any(|byte| byte == SEPARATOR as u8) {
        return name;
    }
    symbols.intern_name(&format_mangled_name(symbols, name, is_shadow))
}

#[cold]
fn format_mangled_name(symbols: &Symbols, name: Name, is_shadow: bool) -> String {
    let mut mangled = symbols.format_name(name).replace(SEPARATOR, "''");
    if is_shadow {
        mangled.push(SEPARATOR);
    }
    mangled
}

/// Returns the Bril name that `mangled` encodes, and whether it denotes the shadow variable.
pub(super) fn demangle_name(mangled: &str) -> (String, bool) {
    let mut name = String::new();
    let mut chars = mangled.chars();
    while let Some(c) = chars.next() {
        if c == SEPARATOR && chars.next() != Some(SEPARATOR) {
            return (name, mangled.ends_with(SEPARATOR));
        }
        name.push(c);
    }
    (name, false)
}
