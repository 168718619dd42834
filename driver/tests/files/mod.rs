//! Input files: encodings, line endings, size limits and unusual names.

use std::fs;

use crate::shell::Shell;

/// One program in each language, with non-ASCII text. Each prints 3.
const PROGRAMS: [(&str, &str); 5] = [
    ("p.imp", "// größe\nr := {a: 1}\nprint r.a + 2\n"),
    ("p.ir", "// größe\nfun @main() {\nentry:\n x = 1 + 2\n print(x)\n return\n}\n"),
    ("p.bril", "# größe\n@main {\n x: int = const 3;\n print x;\n}\n"),
    ("p.lc", "// größe\nmain := .print 3 .stop;\n"),
    (
        "p.json",
        r#"{"functions":[{"name":"main","instrs":[{"op":"const","dest":"ö","type":"int","value":3},
{"op":"print","args":["ö"]}]}]}"#,
    ),
];

fn create_shell_with_bytes(name: &str, bytes: impl IntoIterator<Item = u8>) -> Shell {
    let shell = Shell::new();
    fs::write(shell.resolve_path(name), Vec::from_iter(bytes)).unwrap();
    shell
}

fn encode_utf16(text: &str) -> impl Iterator<Item = u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes)
}

#[test]
fn bom_line_endings_whitespace_and_extension_case_are_ignored() {
    for (name, text) in PROGRAMS {
        let crlf_text = format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
        for text in [crlf_text, text.replace(' ', "\t"), text.replace(' ', "\u{a0}")] {
            let name = name.to_uppercase();
            assert_eq!(
                Shell::new()
                    .with_file(&name, &text)
                    .run(&["run", &name])
                    .assert_exit_code(0)
                    .stdout,
                "3\n"
            );
        }
    }
}

#[test]
fn unsupported_encoding_and_invisible_character_are_diagnosed() {
    for (name, text) in PROGRAMS {
        for text in [text.to_owned(), format!("\u{feff}{text}")] {
            create_shell_with_bytes(name, encode_utf16(&text))
                .run(&[name])
                .assert_exit_code(2)
                .assert_stderr_contains("is UTF-16");
        }
        let latin1 = text.chars().map(|c| c as u8);
        create_shell_with_bytes(name, latin1)
            .run(&[name])
            .assert_exit_code(2)
            .assert_stderr_contains("byte 0xF6 on line 1");
        Shell::new()
            .with_file(name, &format!("\u{200b}{text}"))
            .run(&[name])
            .assert_stderr_contains(r"`\u{200b}`");
    }
}

#[test]
fn invalid_integer_input_is_diagnosed() {
    let shell = create_shell_with_bytes("utf16.txt", encode_utf16("\u{feff}1 2"))
        .with_file("p.imp", "print read() + read()")
        .with_file("commas.txt", "1 2,3")
        .with_file("windows.txt", "\u{feff}1\r\n2");
    shell
        .run(&["run", "p.imp", "--input", "windows.txt"])
        .assert_exit_code(0)
        .assert_stdout_contains("3");
    shell
        .run(&["run", "p.imp", "--input", "commas.txt"])
        .assert_exit_code(2)
        .assert_stderr_contains("commas.txt contains `2,3`");
    shell
        .run(&["p.imp", "--input", "commas.txt"])
        .assert_exit_code(0)
        .assert_stderr_contains("warning: commas.txt contains `2,3`");
    // Windows fails to open a directory; Unix fails to read it.
    let directory_error = if cfg!(unix) { "cannot be read" } else { "cannot read" };
    for (file, expected_message) in [("utf16.txt", "is not UTF-8"), (".", directory_error)] {
        shell
            .run(&["run", "p.imp", "--input", file])
            .assert_exit_code(2)
            .assert_stderr_contains(expected_message);
        shell
            .run(&["p.imp", "--input", file])
            .assert_exit_code(2)
            .assert_stderr_contains(expected_message);
    }
}

#[test]
fn oversized_program_is_rejected() {
    let shell = Shell::new().with_file("wide.lc", &format!("main := {}x;", r"\x. ".repeat(5_000)));
    shell.run(&["wide.lc"]).assert_exit_code(2).assert_stderr_contains("at most 4000 integers");
}

#[test]
#[cfg(unix)]
fn unbounded_source_file_is_rejected() {
    for (language, limit) in [("lc", "4 MiB"), ("imp", "64 MiB")] {
        Shell::new()
            .run(&["--lang", language, "/dev/zero"])
            .assert_exit_code(2)
            .assert_stderr_contains(limit);
    }
}

#[test]
fn replay_command_does_not_pass_parameter_name_as_option() {
    let program = r#"{"functions": [{"name": "main",
        "args": [{"name": "--html", "type": "int"}, {"name": "$(a b)", "type": "int"}],
        "instrs": [{"op": "div", "dest": "q", "type": "int", "args": ["--html", "$(a b)"]}]}]}"#;
    let run =
        Shell::new().with_file("p.json", program).run(&["check", "p.json"]).assert_exit_code(1);
    run.assert_stdout_contains("imp-opt run p.json 0 '$(a b)=0'");
}
