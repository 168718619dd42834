//! Recognises the common errors in writing an external pass, from its output and standard error.
//!
//! The advice is a guess, so it only accompanies a finding and never changes one.

use imp_frontend::bril;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::language::Language;
use crate::source::Source;

/// Maximum number of offsets at which a JSON program is searched for.
const MAX_PROGRAM_STARTS: usize = 1_000;

pub(super) const FAILED_STAGE: &str = "the later stages of the pipe received no complete program; \
    fix this stage first, or give each stage its own --pass-cmd";

pub(super) const SLOW_INTERPRETER: &str = "if the interpreter is only slow, raise --pass-timeout";

const EXTRA_OUTPUT: &str = "the pass prints other text beside the program; write debugging output \
    to standard error, as with `print(..., file=sys.stderr)` or `console.error(...)`";

const PRINTS_TEXT: &str = "the pass prints Bril text, but JSON is expected; print JSON, or append \
    `| bril2json`. If it also reads text, use --pass-format bril";

const PRINTS_JSON: &str = "the pass prints JSON, but --pass-format selects a text format; remove \
    that option";

const PRINTS_OBJECT: &str = "the pass prints the program in its own language's notation, which is \
    not JSON; use `json.dump(program, sys.stdout)` or `JSON.stringify(program)`";

const READS_TEXT: &str = "`bril2json` reads Bril text, but the pass receives JSON; remove \
    `bril2json` from the start of the command";

const READS_JSON: &str = "the pass reads JSON, but --pass-format selects a text format; remove \
    that option";

const READS_BROKEN_JSON: &str = "the command receives valid JSON, so either it reads standard input \
    twice, or an earlier stage of a pipe printed something else; give each stage its own --pass-cmd";

const EXPECTS_FILE_NAME: &str = "the pass seems to expect a file name, but the program is on \
    standard input; read it from there, or append `/dev/stdin` to the command";

/// Each row lists phrases that together show that a command-line argument is missing.
const MISSING_ARGUMENT_PHRASES: &[&[&str]] = &[
    &["usage:"],
    &["sys.argv[1]", "indexerror"],
    &["sys.argv", "not enough values to unpack"],
    &["missing argument"],
    &["\"path\" argument must be", "received undefined"],
    &["index out of bounds: the len is 1 but the index is 1"],
];

/// How Python, JavaScript and Rust report input that is not JSON, in lower case.
const INVALID_JSON_PHRASES: &[&str] = &[
    "jsondecodeerror",
    "is not valid json",
    "unexpected end of json input",
    "eof while parsing a value",
    "expected value\", line: 1",
];

/// Returns advice for `command`, which was sent a program in `language` and printed none.
pub(super) fn explain_missing_output(
    command: &str,
    language: Language,
    stdout: &[u8],
    stderr: &str,
) -> Option<&'static str> {
    if language == Language::Json && command.trim_start().starts_with("bril2json") {
        return Some(READS_TEXT);
    }
    let stderr = stderr.to_lowercase();
    if INVALID_JSON_PHRASES.iter().any(|phrase| stderr.contains(phrase)) {
        return Some(if language == Language::Json { READS_BROKEN_JSON } else { READS_JSON });
    }
    let is_missing_argument = |phrases: &&[&str]| phrases.iter().all(|it| stderr.contains(it));
    if MISSING_ARGUMENT_PHRASES.iter().any(is_missing_argument) || is_usage_message(stdout) {
        return Some(EXPECTS_FILE_NAME);
    }
    None
}

/// Returns advice for a pass whose `output` is not a program in `language`.
pub(super) fn explain_invalid_output(output: &str, language: Language) -> Option<&'static str> {
    let json_program = find_json_program(output);
    let program = match language {
        Language::Json => json_program,
        _ => find_text_program(output, language),
    };
    if let Some(program) = program {
        return (program != output.trim()).then_some(EXTRA_OUTPUT);
    }
    if json_program.is_some() {
        Some(PRINTS_JSON)
    } else if language == Language::Json && bril::read_text(output).is_ok() {
        Some(PRINTS_TEXT)
    } else if ["{'functions':", "functions: [", "[object Object]"]
        .iter()
        .any(|it| output.contains(it))
    {
        Some(PRINTS_OBJECT)
    } else if is_usage_message(output.as_bytes()) {
        Some(EXPECTS_FILE_NAME)
    } else {
        None
    }
}

fn is_usage_message(stdout: &[u8]) -> bool {
    stdout.trim_ascii_start().get(..6).is_some_and(|start| start.eq_ignore_ascii_case(b"usage:"))
}

/// Returns a JSON object in `text` that has the key `functions`, and starts a line or has that key
/// first.
fn find_json_program(text: &str) -> Option<&str> {
    #[derive(Deserialize)]
    struct Program {
        #[serde(rename = "functions")]
        _functions: IgnoredAny,
    }
    let may_start_program = |&start: &usize| {
        start == 0
            || text[..start].ends_with('\n')
            || text[start + 1..].trim_start().starts_with("\"functions\"")
    };
    // Debugging output usually precedes the program, so the search starts from the end.
    let starts = text.rmatch_indices('{').map(|(start, _)| start).filter(may_start_program);
    starts.take(MAX_PROGRAM_STARTS).find_map(|start| {
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Program>();
        values.next()?.ok()?;
        Some(&text[start..start + values.byte_offset()])
    })
}

/// Returns the part of `text` from the first function to the last closing brace, if that is a valid
/// program in `language`.
fn find_text_program(text: &str, language: Language) -> Option<&str> {
    let keyword = if language == Language::Bril { "@" } else { "fun @" };
    let start = if text.starts_with(keyword) { 0 } else { text.find(&format!("\n{keyword}"))? + 1 };
    let program = text.get(start..text.rfind("\n}")? + 2)?;
    Source::new("", program, language).lower(&[]).is_ok().then_some(program)
}
