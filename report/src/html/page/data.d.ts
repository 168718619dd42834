// The JSON that `report/src/html/*.rs` embed in a page. Source offsets are in UTF-16 code units.

interface RunData {
  name: string;
  source: string;
  verdict: { label: string; message: string };
  finding: Finding | null;
  /** A description of the inputs on which executed instructions are counted. */
  counted_inputs: string | null;
  oscillating_passes: string[];
  pass_descriptions: Record<string, string>;
  /** The program as lowered, followed by every run of a pass. */
  steps: Step[];
  /** The distinct lines of IR of all snapshots. The three lists contain indices into `names`. */
  rows: [
    kind: RowKind,
    text: string,
    span: [start: number, end: number],
    defs: number[],
    uses: number[],
    targets: number[],
  ][];
  names: string[];
  analyses: { name: string; summary: string; is_interprocedural: boolean }[];
  /** Indexed by function version, and then by analysis. */
  traces: (Trace | null)[][];
  facts: Fact[];
}

/** A function header, a block label, an instruction, or any other line. */
type RowKind = "f" | "b" | "i" | "o";

interface Step {
  pass: string;
  /** The iteration of each enclosing fixpoint, outermost first. */
  enclosing_iterations: number[];
  remarks: [start: number, end: number, message: string][];
  omitted_remark_count: number;
  /** Null if the pass did not change the program. */
  change: Change | null;
}

interface Change {
  /** Whether a size limit was exceeded, so that there are no edits, block counts or traces. */
  is_omitted: boolean;
  edits: [keepCount: number, removeCount: number, addedRowIds: number[]][];
  size: number;
  counts: { executed: number | null; blocks: number[] } | null;
  /** For each function, its index in `RunData.traces`. */
  trace_indices: (number | null)[];
}

interface Finding {
  step: number;
  summary: string;
  input: string | null;
  runs: { status: string; omitted_line_counts: [before: number, after: number]; lines: string[] }[];
  details: string | null;
}

/** Blocks are layout indices, and facts are indices into `RunData.facts`. */
interface Trace {
  visits: [iteration: number, block: number, changed: boolean, inFact: number, outFact: number][];
  gen_kill_sets: ([gen: number, kill: number] | null)[];
  /** Indexed by block, and then by instruction. Only reaching definitions has any. */
  definition_numbers: number[][][];
}

/** A set, a map from variables to values, or null for an unreachable block. */
type Fact = string[] | Record<string, string> | null;

interface CheckData {
  /** The output of `check --json`. */
  report: { file: string; verdict: string; over_budget: boolean; checks: Check[] };
  source: string;
  /** The source span of each check. */
  spans: [start: number, end: number][];
}

interface Check {
  /** The result in one sentence, such as "the divisor can be zero". */
  summary: string;
  verdict: string;
  invariant: string;
  proof: string | null;
  ranking: string[] | null;
  counterexample: { message: string; command: string; contradicts_proof: boolean } | null;
}
