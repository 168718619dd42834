//! The input of a source transformation: the best test case, its syntax tree and its trace.

use imp_frontend::imp::{self, SyntaxKind, SyntaxNode};
use imp_ir::{Const, Module, Span};
use rustc_hash::FxHashMap;

use crate::reduce::search::Reducer;
use crate::reduce::trace::{InstRef, TraceSummary};

pub(super) struct SourceContext {
    pub text: String,
    /// The root of the syntax tree.
    pub root: SyntaxNode,
    pub module: Module,
    /// The arguments of the failing run.
    pub args: Vec<Const>,
    pub trace: TraceSummary,
    /// The instruction results of the failing run, by source span.
    pub traced_values: FxHashMap<Span, Const>,
}

impl SourceContext {
    pub fn new(reducer: &Reducer) -> SourceContext {
        let text = reducer.best.source.text().to_owned();
        let root = imp::parse_syntax_tree(&text).expect("the best test case parses");
        let module = reducer.best.module.clone();
        let args = reducer.best.input.args.clone();
        let trace = reducer.trace_best();
        let mut traced_values = FxHashMap::default();
        for (func_id, func) in &module.funcs {
            for inst in func.insts() {
                if let Some(value) = trace.results.get(&InstRef::new(func_id, inst)) {
                    traced_values.insert(func[inst].span, value.clone());
                }
            }
        }
        SourceContext { text, root, module, args, trace, traced_values }
    }

    pub fn iter_nodes(&self, kind: SyntaxKind) -> impl Iterator<Item = &SyntaxNode> {
        self.root.preorder().filter(move |node| node.kind == kind)
    }

    /// Iterates over `(parent, node)` for every node except the root.
    pub fn iter_with_parents(&self) -> impl Iterator<Item = (&SyntaxNode, &SyntaxNode)> {
        self.root
            .preorder()
            .flat_map(|parent| parent.children.iter().map(move |node| (parent, node)))
    }

    pub fn get_text(&self, node: &SyntaxNode) -> &str {
        &self.text[node.span.range()]
    }

    /// Returns the name of `node`, which is a function, a call or a variable.
    pub fn get_name(&self, node: &SyntaxNode) -> &str {
        self.get_text(&node.children[0])
    }

    /// Returns whether `node` contains the `print` whose output is the first to differ.
    pub fn contains_first_mismatch(&self, node: &SyntaxNode) -> bool {
        let Some(InstRef { func, inst }) = self.trace.first_mismatch else { return false };
        let start = self.module.funcs[func][inst].span.start;
        node.span.range().contains(&(start as usize))
    }

    /// Returns `span`, extended over the semicolons and blanks that follow it.
    pub fn extend_over_separator(&self, span: Span) -> Span {
        let rest = self.text[span.end as usize..].trim_start_matches([' ', '\t', ';']);
        Span { end: (self.text.len() - rest.len()) as u32, ..span }
    }
}
