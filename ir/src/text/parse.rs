//! The recursive-descent parser of the text form: declarations, blocks and name resolution.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::lexer::{Cursor, ParseResult, Token};
use crate::{
    Block, Diagnostic, Form, FuncId, Function, Global, GlobalData, Module, Name, PatternDefinition,
    PatternId, SizeEstimate, Span, Type, Var,
};

/// Parses and verifies a module. Spans are offsets into `text`.
pub fn parse(text: &str) -> Result<Module, Diagnostic> {
    let module = Parser::new(text).parse_module().map_err(|error| *error)?;
    crate::verify(&module)?;
    Ok(module)
}

pub(super) struct Parser<'a> {
    pub cursor: Cursor<'a>,
    pub module: Module,
    pub funcs: FxHashMap<Name, FuncId>,
    pub globals: FxHashMap<Name, Global>,
    pub patterns: FxHashMap<Name, PatternId>,
    size: SizeEstimate,
}

/// The function being parsed. Names may be used before they are defined.
pub(super) struct FunctionScope {
    pub func: Function,
    vars: FxHashMap<Name, Var>,
    blocks: FxHashMap<Name, Block>,
    /// The first use of each variable that has no type yet.
    untyped_vars: SecondaryMap<Var, Option<Span>>,
    /// The first use of each label that is not yet defined.
    undefined_labels: SecondaryMap<Block, Option<Span>>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Parser {
            cursor: Cursor::new(text),
            module: Module::default(),
            funcs: FxHashMap::default(),
            globals: FxHashMap::default(),
            patterns: FxHashMap::default(),
            size: SizeEstimate::default(),
        }
    }

    fn parse_module(mut self) -> ParseResult<Module> {
        self.cursor.skip_blank_lines();
        let start = self.cursor.clone();
        self.declare_items()?;
        self.cursor = start;
        while self.cursor.token() != Token::End {
            if self.cursor.eat("global") {
                // The first pass has parsed the rest of the line.
                self.cursor.expect("@")?;
                self.skip_line();
            } else if self.cursor.eat("pattern") {
                self.parse_pattern_definition()?;
            } else {
                let func = self.parse_function()?;
                self.module.funcs.push(func);
            }
        }
        Ok(self.module)
    }

    /// Assigns ids to globals, patterns and functions in a first pass, which allows forward
    /// references.
    fn declare_items(&mut self) -> ParseResult<()> {
        while self.cursor.token() != Token::End {
            self.cursor.eat("ssa");
            if !matches!(self.cursor.text(), "global" | "pattern" | "fun")
                || self.cursor.next_text() != "@"
            {
                self.skip_line();
                continue;
            }
            let keyword = self.cursor.advance();
            self.cursor.advance();
            let (name, span) = self.parse_name()?;
            let is_new = if keyword == "global" {
                self.cursor.expect(":")?;
                let global =
                    self.module.globals.push(GlobalData { name, ty: self.cursor.parse_type()? });
                self.cursor.expect_line_end()?;
                self.globals.insert(name, global).is_none()
            } else if keyword == "pattern" {
                let id = PatternId::from_u32(self.patterns.len() as u32);
                self.patterns.insert(name, id).is_none()
            } else {
                self.funcs.insert(name, FuncId::from_u32(self.funcs.len() as u32)).is_none()
            };
            if !is_new {
                return self.report_error(span, "`@", name, "` is defined twice");
            }
        }
        Ok(())
    }

    fn parse_pattern_definition(&mut self) -> ParseResult<()> {
        self.cursor.expect("@")?;
        let (name, _) = self.parse_name()?;
        self.cursor.expect("=")?;
        let body = self.parse_compound_pattern()?;
        self.module.symbols.patterns.push(PatternDefinition { name, body });
        self.cursor.expect_line_end()
    }

    fn skip_line(&mut self) {
        while !self.cursor.at_line_end() {
            self.cursor.advance();
        }
        self.cursor.skip_blank_lines();
    }

    fn parse_function(&mut self) -> ParseResult<Function> {
        let form = if self.cursor.eat("ssa") { Form::Ssa } else { Form::NonSsa };
        if !self.cursor.eat("fun") {
            return self.cursor.report_expected("`fun @name(...) {` or `global @name: type`");
        }
        self.cursor.expect("@")?;
        let (name, span) = self.parse_name()?;
        let mut scope = FunctionScope {
            func: Function::new(name, span),
            vars: FxHashMap::default(),
            blocks: FxHashMap::default(),
            untyped_vars: SecondaryMap::new(),
            undefined_labels: SecondaryMap::new(),
        };
        scope.func.form = form;
        scope.func.params = self.parse_list(|parser| parser.parse_declaration(&mut scope))?;
        self.size.add_function(scope.func.params.len());
        if self.cursor.eat("->") {
            scope.func.return_type = Some(self.cursor.parse_type()?);
        }
        self.size.check_limit()?;
        self.cursor.expect("{")?;
        self.cursor.expect_line_end()?;
        while !self.cursor.eat("}") {
            self.parse_line(&mut scope)?;
            self.size.check_limit()?;
            self.cursor.expect_line_end()?;
        }
        self.cursor.expect_line_end()?;

        if let Some((var, span)) =
            scope.untyped_vars.iter().find_map(|(var, span)| Some((var, (*span)?)))
        {
            return self.report_error(
                span,
                "`",
                scope.func[var].name,
                "` is never assigned or declared",
            );
        }
        if let Some((block, span)) =
            scope.undefined_labels.iter().find_map(|(b, span)| Some((b, (*span)?)))
        {
            return self.report_error(span, "undefined label `", scope.func[block].name, "`");
        }
        Ok(scope.func)
    }

    fn parse_line(&mut self, scope: &mut FunctionScope) -> ParseResult<()> {
        if self.cursor.token() == Token::End {
            return self.cursor.report_expected("`}`");
        }
        if self.at_label() {
            return self.parse_label(scope);
        }
        if self.eat_keyword("var") {
            return self.parse_declaration(scope).map(drop);
        }
        let Some(&block) = scope.func.layout.last() else {
            return self.cursor.report_expected("a label, such as `entry:`");
        };
        let data = self.parse_instruction(scope)?;
        self.size.add_instruction(data.args.len());
        scope.func.append_inst(block, data);
        Ok(())
    }

    /// Whether the current line is a label, the only kind of line that ends in a colon.
    fn at_label(&self) -> bool {
        let mut lookahead = self.cursor.clone();
        let mut last = "";
        while !lookahead.at_line_end() && last != "=" {
            last = lookahead.advance();
        }
        last == ":"
    }

    fn parse_label(&mut self, scope: &mut FunctionScope) -> ParseResult<()> {
        let block = self.parse_target(scope)?;
        if scope.undefined_labels[block].take().is_none() {
            return self.report_error(
                self.cursor.previous,
                "duplicate label `",
                scope.func[block].name,
                "`",
            );
        }
        self.size.add_block();
        scope.func.layout.push(block);
        if self.cursor.text() == "(" {
            scope.func[block].params =
                self.parse_list(|parser| parser.parse_declaration(scope))?.into();
        }
        self.cursor.expect(":")
    }

    /// Consumes `keyword`, unless it names a variable being assigned. Keywords are not reserved.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        !matches!(self.cursor.next_text(), "=" | ":" | "[") && self.cursor.eat(keyword)
    }

    pub fn parse_name(&mut self) -> ParseResult<(Name, Span)> {
        let text = self.cursor.parse_name()?;
        Ok((self.module.symbols.intern_name(&text), self.cursor.previous))
    }

    /// Parses a label, and returns its block.
    pub fn parse_target(&mut self, scope: &mut FunctionScope) -> ParseResult<Block> {
        let (name, span) = self.parse_name()?;
        Ok(*scope.blocks.entry(name).or_insert_with(|| {
            let block = scope.func.create_named_block(name);
            scope.undefined_labels[block] = Some(span);
            block
        }))
    }

    /// Parses the name of a variable.
    pub fn parse_variable(&mut self, scope: &mut FunctionScope) -> ParseResult<Var> {
        let (name, span) = self.parse_name()?;
        Ok(*scope.vars.entry(name).or_insert_with(|| {
            let var = scope.func.add_named_var(name, Type::Int);
            scope.untyped_vars[var] = Some(span);
            var
        }))
    }

    /// Parses `name: type`.
    fn parse_declaration(&mut self, scope: &mut FunctionScope) -> ParseResult<Var> {
        let span = self.cursor.span();
        let var = self.parse_variable(scope)?;
        self.cursor.expect(":")?;
        let ty = self.cursor.parse_type()?;
        self.assign_type(scope, var, ty, span)?;
        Ok(var)
    }

    pub fn assign_type(
        &self,
        scope: &mut FunctionScope,
        var: Var,
        ty: Type,
        span: Span,
    ) -> ParseResult<()> {
        let previous_type = scope.func[var].ty;
        if scope.untyped_vars[var].take().is_none() && previous_type != ty {
            let conflict = format!(
                "` is `{ty}` here and `{previous_type}` elsewhere; write the type after the name"
            );
            return self.report_error(span, "`", scope.func[var].name, &conflict);
        }
        scope.func[var].ty = ty;
        Ok(())
    }

    /// Parses `(item, item, ...)`.
    pub fn parse_list<T>(
        &mut self,
        mut parse_item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.cursor.expect("(")?;
        let mut items = Vec::new();
        while !self.cursor.eat(")") {
            if !items.is_empty() && !self.cursor.eat(",") {
                return self.cursor.report_expected("`,` or `)`");
            }
            items.push(parse_item(self)?);
        }
        Ok(items)
    }

    /// Returns an error whose message is `name` between `prefix` and `suffix`.
    pub fn report_error<T>(
        &self,
        span: Span,
        prefix: &str,
        name: Name,
        suffix: &str,
    ) -> ParseResult<T> {
        let name = self.module.symbols.format_name(name);
        Err(Diagnostic::new(span, format!("{prefix}{name}{suffix}")).into())
    }
}
