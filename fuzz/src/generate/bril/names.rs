//! The names of variables and labels. Some programs use names like those that passes invent, which
//! exposes a pass that does not check its fresh names against the program's.

use std::fmt::{self, Write};

use fastrand::Rng;

use crate::generate::random::RngExt;

/// The percentage of programs with such variables, and independently of those with such labels. It
/// is low so that a pass with this bug still reveals its other bugs.
const COLLIDING_PERCENT: u8 = 30;

/// The number of variables with each stem under [`NameStyle::Derived`].
const NAMES_PER_STEM: u16 = 3;

#[rustfmt::skip]
const VAR_STYLES: &[NameStyle] = {
    use NameStyle::*;
    &[
        Derived("_", 0), Derived("_", 1), Derived(".", 0), Derived(".", 1), Derived("", 0),
        Derived("", 1), Counted("lvn."), Counted("lvn_"), Counted("v"), Counted("t"),
        Counted("tmp"), Counted("temp_"), Counted("_"),
    ]
};

#[rustfmt::skip]
const LABEL_STYLES: &[NameStyle] = {
    use NameStyle::*;
    &[
        Counted("b"), Counted("bb"), Counted("block"), Counted("block_"), Counted("entry"),
        Counted("preheader"), Counted("preheader."), Derived("_preheader", 0), Derived(".", 0),
    ]
};

/// An injective mapping from indices to names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum NameStyle {
    /// `a` to `z`, and then `v26` and so on. A label is `l1` and so on.
    #[default]
    Plain,
    /// A name beside those that a pass derives from it with this separator, counting from this
    /// number: `a_1`, `a`, `a_2`, `b_1`, `b`, `b_2`.
    Derived(&'static str, u16),
    /// This prefix and a counter: `lvn.0`, `lvn.1`.
    Counted(&'static str),
}

impl NameStyle {
    pub fn write_var_name(self, f: &mut fmt::Formatter, index: u16) -> fmt::Result {
        match self {
            NameStyle::Plain if index < 26 => write_letters(f, index),
            NameStyle::Plain => write!(f, "v{index}"),
            NameStyle::Counted(prefix) => write!(f, "{prefix}{index}"),
            NameStyle::Derived(separator, first_number) => {
                write_letters(f, index / NAMES_PER_STEM)?;
                // Parameters come first, so one of them has a name derived from that of another.
                match index % NAMES_PER_STEM {
                    0 => write!(f, "{separator}{first_number}"),
                    1 => Ok(()),
                    _ => write!(f, "{separator}{}", first_number + 1),
                }
            }
        }
    }

    /// Writes the name of the label with `index`, which is at least 1.
    pub fn write_label_name(self, f: &mut fmt::Formatter, index: u16) -> fmt::Result {
        match self {
            NameStyle::Plain => write!(f, "l{index}"),
            // A pass that invents one label, such as `entry`, gives it no number.
            NameStyle::Counted(prefix) if index == 1 => f.write_str(prefix.trim_end_matches('.')),
            NameStyle::Counted(_) => self.write_var_name(f, index - 2),
            NameStyle::Derived(..) => self.write_var_name(f, index - 1),
        }
    }
}

/// Writes `index` as `a` to `z`, with a `z` in front for each further 26.
fn write_letters(f: &mut fmt::Formatter, index: u16) -> fmt::Result {
    f.write_str(&"z".repeat(usize::from(index / 26)))?;
    f.write_char(char::from(b'a' + (index % 26) as u8))
}

/// Chooses the name styles of each function of one program.
pub(super) struct StyleSampler {
    /// Separate from the generator's, so that names do not affect the structure of the program.
    rng: Rng,
    has_colliding_vars: bool,
    has_colliding_labels: bool,
}

impl StyleSampler {
    pub fn new(seed: u64) -> StyleSampler {
        let mut rng = Rng::with_seed(seed.rotate_left(32) ^ 1);
        let [has_colliding_vars, has_colliding_labels] =
            [(); 2].map(|()| rng.flip_coin(COLLIDING_PERCENT));
        StyleSampler { rng, has_colliding_vars, has_colliding_labels }
    }

    pub fn sample_var_style(&mut self) -> NameStyle {
        if self.has_colliding_vars { self.rng.choose_from(VAR_STYLES) } else { NameStyle::Plain }
    }

    /// Returns every style that the variables of this program may have, except the plain one.
    pub fn list_colliding_var_styles(&self) -> &'static [NameStyle] {
        if self.has_colliding_vars { VAR_STYLES } else { &[] }
    }

    pub fn sample_label_style(&mut self) -> NameStyle {
        if self.has_colliding_labels {
            self.rng.choose_from(LABEL_STYLES)
        } else {
            NameStyle::Plain
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_style_gives_distinct_names() {
        for style in [&[NameStyle::Plain], VAR_STYLES, LABEL_STYLES].concat() {
            let format_var = |index| fmt::from_fn(|f| style.write_var_name(f, index)).to_string();
            let format_label =
                |index| fmt::from_fn(|f| style.write_label_name(f, index)).to_string();
            assert_eq!((0..500).map(format_var).collect::<HashSet<_>>().len(), 500);
            assert_eq!((1..=500).map(format_label).collect::<HashSet<_>>().len(), 500);
        }
    }
}
