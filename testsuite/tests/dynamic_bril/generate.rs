//! Generates Bril programs that rely on brili's dynamic semantics. Many of them fail at run time.

use fastrand::Rng;

const BLOCK_COUNT: usize = 5;

/// The function that every program calls. The model has it built in.
const ECHO: &str = "@echo(v: any): any { print v; ret v; }";

/// Weighted instructions. `I`, `B` and `X` stand for a variable that is usually an `int`, usually a
/// `bool`, or anything; `T` for an annotation or none, `K` for a literal and `L` for a later label.
const TEMPLATES: &[(usize, &str)] = &[
    (6, "X T = const K"),
    (3, "I T = add I I"),
    (2, "B T = lt I I"),
    (2, "B T = and B X"),
    (2, "B T = or B X"),
    (5, "X T = id X"),
    (4, "print X X"),
    (2, "set x X"),
    (1, "x T = get"),
    (2, "store m X"),
    (1, "store m2 X"),
    (2, "X T = load m"),
    (1, "X T = load m2"),
    (1, "X : any = call @echo X"),
    (1, "I : int = call @echo I"),
    (3, "br B L L"),
    (1, "jmp L"),
];

/// Returns the items of `@main`, with their tokens separated by spaces.
pub fn generate_items(rng: &mut Rng) -> Vec<String> {
    let undef_weight = 3 * rng.usize(..2);
    let extension: &[(usize, &str)] = match rng.usize(..4) {
        0 => &[],
        1 => &[(10, "X T = phi X X X P P P")],
        2 => &[(2, "speculate"), (2, "commit"), (6, "speculate; X T = const K; guard B L; commit")],
        _ => &[
            (6, "speculate; X T = const K; guard B L; X T = id X; guard B L; commit"),
            (6, "speculate; X T = const K; speculate; X T = const K; guard B L; guard B L; commit"),
            (4, "commit"),
        ],
    };
    let undef = [(undef_weight, "X T = undef")];
    let templates = TEMPLATES.iter().chain(extension).chain(&undef);
    let templates: Vec<&str> = templates.flat_map(|&(weight, text)| vec![text; weight]).collect();
    let mut items = vec![
        "one : int = const 1; two : int = const 2; i : int = const 0; x : int = const 7; set x x; \
         m : ptr<any> = alloc two; m2 : ptr<any> = ptradd m one; store m n; store m2 c"
            .to_owned(),
        ".start".to_owned(),
    ];
    for block in 0..BLOCK_COUNT {
        items.push(format!(".l{block}"));
        for _ in 0..rng.usize(1..4) {
            let template = templates[rng.usize(..templates.len())];
            items.push(expand_template(rng, template, block));
        }
    }
    items.push(format!(
        ".l{BLOCK_COUNT}; i : int = add i one; more : bool = lt i two; br more .l0 .end; .end; free m"
    ));
    items.iter().flat_map(|item| item.split("; ")).map(str::to_owned).collect()
}

fn expand_template(rng: &mut Rng, template: &str, block: usize) -> String {
    let mut text = String::new();
    for c in template.chars() {
        let choices: &[&str] = match c {
            'I' => &["n", "n", "n", "n", "n", "n", "n", "x"],
            'B' => &["c", "c", "c", "c", "d", "d", "d", "d", "d", "y"],
            'X' => &["x", "x", "x", "x", "x", "x", "y", "y", "c", "n"],
            'T' => &["", ": any", ": int", ": bool", ": float"],
            'K' => &["3", "-2.5", "true", "false", "'a'"],
            'P' => &[".start", ".l0", ".l1", ".l2", ".l3", ".l4", ".l5"],
            'L' => {
                text += &format!(".l{}", rng.usize(block + 1..=BLOCK_COUNT));
                continue;
            }
            _ => {
                text.push(c);
                continue;
            }
        };
        text += choices[rng.usize(..choices.len())];
    }
    text
}

/// Returns the program whose `@main` has `items`.
pub fn format_program(items: &[String]) -> String {
    let mut text = "@main(n: int, c: bool, d: bool) {\n".to_owned();
    for item in items {
        text += &format!("{item}{}\n", if item.starts_with('.') { ":" } else { ";" });
    }
    format!("{text}}}\n{ECHO}\n")
}
