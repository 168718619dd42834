//! Selects the dispatch technique of the bytecode VM.
//!
//! With `cfg(sibling_calls)`, each handler tail-calls the next one (threaded code). Only an
//! optimised build compiles that call to a jump; in any other build the native stack would
//! overflow. Those builds return to a dispatch loop after each handler instead.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(sibling_calls)");
    let is_one_of = |name, values: &[&str]| var(name).is_ok_and(|value| values.contains(&&*value));
    // The calling conventions of these targets pass all of a handler's arguments in registers.
    let is_supported_target = is_one_of("CARGO_CFG_TARGET_ARCH", &["x86_64", "aarch64"])
        && is_one_of("CARGO_CFG_TARGET_FAMILY", &["unix"]);
    let is_optimised =
        is_one_of("OPT_LEVEL", &["2", "3"]) && var("CARGO_CFG_DEBUG_ASSERTIONS").is_err();
    if is_supported_target && is_optimised {
        println!("cargo::rustc-cfg=sibling_calls");
    }
}
