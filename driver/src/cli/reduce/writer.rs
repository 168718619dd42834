//! The output of `imp-opt reduce`.

use std::path::Path;

use imp_opt::frontend::bril::NamingMode;
use imp_opt::reduce::TestCase;
use imp_opt::{Format, Language, Source};

use crate::error::CliError;
use crate::output_file::{Content, OutputFile, infer_format};

/// Writes a test case in the format that the extension of the output file selects.
pub struct TestCaseWriter {
    file: OutputFile,
    /// The format to convert to, or `None` to write the reducer's source text.
    conversion: Option<Format>,
}

impl TestCaseWriter {
    /// Checks that the result of reducing `test_case` can be written to `path`.
    pub fn open(path: &Path, test_case: &TestCase) -> Result<TestCaseWriter, CliError> {
        let language = test_case.source.language;
        let conversion = if language == Language::Lc {
            // λc is reduced as IR.
            Some(infer_format(path)?.unwrap_or(Format::Ir))
        } else if Language::from_path(path) == Some(language) {
            None
        } else {
            infer_format(path)?
        };
        let content = conversion.map_or(Content::Program(language), Content::from);
        let writer = TestCaseWriter { file: OutputFile::open("-o", path, content)?, conversion };
        // Report a program that the format cannot represent now, rather than after reducing it.
        writer.format_test_case(test_case)?;
        Ok(writer)
    }

    pub fn write(&self, test_case: &TestCase) -> Result<(), CliError> {
        self.file.write(&self.format_test_case(test_case)?)
    }

    fn format_test_case(&self, test_case: &TestCase) -> Result<String, CliError> {
        let format = match self.conversion {
            Some(format)
                if Content::from(format) != Content::Program(test_case.source.language) =>
            {
                format
            }
            _ => return Ok(test_case.format_with_args()),
        };
        let naming_mode = if test_case.source.language.is_bril() {
            NamingMode::Original
        } else {
            NamingMode::Unique
        };
        let text = format
            .write(&test_case.module, naming_mode)
            .map_err(|error| CliError::from_diagnostics(&test_case.source, &[error]))?;
        let Content::Program(language) = format.into() else { return Ok(text) };
        let source = Source::new(&test_case.source.name, text, language);
        Ok(TestCase { source, ..test_case.clone() }.format_with_args())
    }
}
