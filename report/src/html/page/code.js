// The code view: the source beside the IR, which is shown as the diff of the current step.
import { button, clamp, formatCount, getElement, html, setChildren, span } from "./dom.js";
import {
  buildDiff,
  getFunctions,
  getRow,
  getShortPassName,
  lineages,
  listRows,
  source,
  UNREACHED,
  versions,
} from "./history.js";
import { isKeyword, MAX_LINE_LENGTH } from "./source.js";
import { highlights, setSelection, state } from "./state.js";
import { VirtualList } from "./virtual_list.js";

/** @import { Block, DiffLine, Row } from "./history.js" */

/** Captures a literal or an identifier. */
const IR_TOKEN_PATTERN =
  /("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d[\w.]*)|(@?(?:`(?:[^`\\]|\\.)*`|(?:[A-Za-z_]|%\w)[\w.%']*))|[<>=!]+|\s+|./gsu;

/** In a longer diff, unchanged lines are folded. */
const MAX_UNFOLDED_DIFF_LINES = 60;
/** The number of lines that stay unfolded on each side of a changed or highlighted line. */
const DIFF_CONTEXT_LINES = 3;

/** The CSS class of each sign of a diff. */
export const SIGN_CLASSES = { "": "", "+": "added", "−": "removed" };

const sourceList = new VirtualList(getElement("source"));
const irList = new VirtualList(getElement("ir"));
let isUnfolded = false;
/** The entries of `irList`. A number is a count of folded lines. @type {(DiffLine | number)[]} */
let irEntries = [];

/** Returns the CSS class of a match of `IR_TOKEN_PATTERN` in `row`.
 * @param {Row} row @param {RegExpExecArray} match */
function classifyIrToken(row, match) {
  const [token, literal, identifier] = match;
  const isOpcode = row.text[match.index + token.length] === "(";
  if (!isOpcode && (row.defs.includes(token) || row.uses.includes(token))) return "name";
  if (literal) return "literal";
  if (!identifier) return "";
  if (identifier[0] === "@") return "callee";
  if (row.targets.includes(identifier)) return "label";
  return isKeyword(identifier) || isOpcode ? "keyword" : "comment";
}

/** Renders the tokens of `row`. Those that `comparedRow` does not contain are marked as changed.
 * @param {Row} row @param {number} lineageId @param {Row} [comparedRow] */
export function renderIrTokens(row, lineageId, comparedRow) {
  const comparedTokens = comparedRow && new Set(comparedRow.text.match(IR_TOKEN_PATTERN));
  return [...row.text.slice(0, MAX_LINE_LENGTH).matchAll(IR_TOKEN_PATTERN)].map((match) => {
    const token = match[0];
    let className = classifyIrToken(row, match);
    if (className === "name" && highlights.get(lineageId)?.variables.has(token)) {
      className += " highlight";
    }
    if (comparedTokens && !comparedTokens.has(token) && token.trim()) className += " changed-token";
    return span(className, token);
  });
}

/** Returns a click listener that applies `selection`, narrowed to the clicked variable if any.
 * @param {import("./selection.js").Selection} selection @returns {(event: MouseEvent) => void} */
export function createSelectListener(selection) {
  return ({ target }) => {
    const isVariable = target instanceof Element && target.matches(".name");
    setSelection({
      ...selection,
      variable: isVariable ? (target.textContent ?? undefined) : undefined,
    });
  };
}

function groupHighlightsBySourceLine() {
  const groups = Map.groupBy(highlights.values(), ({ row }) => row.line);
  // The source of a selected instruction stays highlighted at steps that do not contain it.
  if (state.lineage !== undefined && highlights.size === 0) {
    const { row } = lineages[state.lineage].revisions[0];
    groups.set(row.line, [{ role: "selected", row, variables: new Set() }]);
  }
  return groups;
}

/** @param {DiffLine[]} diffLines */
const collectSourceLines = (diffLines) =>
  new Set(diffLines.map(({ version, index }) => getRow(version, index).line));

/** @param {number} line @param {import("./selection.js").Highlight[]} lineHighlights @param {string} diffClass */
function renderSourceLine(line, lineHighlights, diffClass) {
  const roles = new Set(lineHighlights.map(({ role }) => String(role)));
  if (line === state.line) roles.add("selected");
  const role = ["selected", "def", "use"].find((role) => roles.has(role));
  const selectedRows = lineHighlights
    .filter(({ role }) => role === "selected")
    .map(({ row }) => row);
  return html(
    "div",
    {
      class: `line ${role ?? ""} ${diffClass}`,
      role: "option",
      "aria-selected": role === "selected",
      click: createSelectListener({ line }),
    },
    span("gutter", String(line)),
    span("text", source.renderTokens(line, state.lineage === undefined ? [] : selectedRows)),
  );
}

/** @param {DiffLine[]} diff @param {boolean} hasNavigated */
function renderSourcePane(diff, hasNavigated) {
  const highlightsByLine = groupHighlightsBySourceLine();
  const changedLines = collectSourceLines(diff.filter(({ sign }) => sign));
  const remainingLines = collectSourceLines(diff.filter(({ sign }) => sign !== "−"));
  const loweredLines = new Set(listRows(versions[0]).map(({ line }) => line));
  const renderLine = (/** @type {number} */ index) => {
    const line = index + 1;
    const isEliminated = loweredLines.has(line) && !remainingLines.has(line);
    const diffClass = `${changedLines.has(line) ? "changed" : ""} ${isEliminated ? "eliminated" : ""}`;
    return renderSourceLine(line, highlightsByLine.get(line) ?? [], diffClass);
  };
  let targetLine = state.line;
  targetLine ??= [...highlightsByLine.values()].flat().find(({ role }) => role === "selected")
    ?.row.line;
  if (hasNavigated) targetLine ??= [...changedLines].find((line) => line > 0);
  sourceList.setLines(source.lines.length, renderLine, (targetLine ?? 0) - 1);
}

/** @param {DiffLine} diffLine */
const getLineageId = ({ version, index }) => version.lineageIds[index];

/** Replaces each long run of lines that are neither changed nor highlighted with its length.
 * @param {DiffLine[]} diff */
function foldUnchangedLines(diff) {
  const isVisible = new Uint8Array(diff.length);
  let headerIndex = 0;
  for (const [index, line] of diff.entries()) {
    if (getRow(line.version, line.index).kind === "f") headerIndex = index;
    if (!line.sign && !highlights.has(getLineageId(line))) continue;
    isVisible.fill(
      1,
      Math.max(headerIndex, index - DIFF_CONTEXT_LINES),
      index + DIFF_CONTEXT_LINES + 1,
    );
    isVisible[headerIndex] = 1;
  }
  /** @type {(DiffLine | number)[]} */
  const entries = [];
  for (let start = 0, end = 0; start < diff.length; start = end) {
    while (end < diff.length && isVisible[end] === isVisible[start]) end++;
    if (!isVisible[start] && end - start > DIFF_CONTEXT_LINES) entries.push(end - start);
    else for (let index = start; index < end; index++) entries.push(diff[index]);
  }
  return entries;
}

/** Renders the execution count of `block`, if it has one. @param {Block | undefined} block */
export function renderBlockCount(block) {
  if (block?.count === undefined) return undefined;
  return block.count === UNREACHED
    ? span("count unreached", "not covered")
    : span("count", `×${formatCount(block.count)}`);
}

/** If the current step rewrote `diffLine`, returns the row on the other side of the diff.
 * @param {DiffLine} diffLine */
function findCounterpartRow(diffLine) {
  const { revisions } = lineages[getLineageId(diffLine)];
  const newIndex = revisions.findIndex(({ step }) => step === state.step);
  if (!diffLine.sign || newIndex <= 0) return undefined;
  return revisions[diffLine.sign === "+" ? newIndex - 1 : newIndex].row;
}

/** @param {DiffLine} diffLine @param {Map<number, Block>} blocksByStart */
function renderIrLine(diffLine, blocksByStart) {
  const { sign, version, index } = diffLine;
  const row = getRow(version, index);
  const lineage = getLineageId(diffLine);
  const role = highlights.get(lineage)?.role;
  const indent = row.kind === "i" || row.text.startsWith("var ") ? "    " : "";
  return html(
    "div",
    {
      class: `line ${SIGN_CLASSES[sign]} ${role ?? ""}`,
      role: "option",
      "aria-selected": role === "selected",
      click: createSelectListener({ lineage }),
    },
    span("gutter", row.line ? String(row.line) : ""),
    span("sign", sign),
    span("text", indent, renderIrTokens(row, lineage, findCounterpartRow(diffLine))),
    sign !== "−" && renderBlockCount(blocksByStart.get(index)),
  );
}

/** @param {(diffLine: DiffLine) => boolean} predicate */
const findIrEntryIndex = (predicate) =>
  irEntries.findIndex((entry) => typeof entry !== "number" && predicate(entry));

/** @param {DiffLine[]} diff @param {boolean} hasNavigated */
function renderIrPane(diff, hasNavigated) {
  const addedCount = diff.filter(({ sign }) => sign === "+").length;
  const removedCount = diff.filter(({ sign }) => sign === "−").length;
  const isFoldable = addedCount + removedCount > 0 && diff.length > MAX_UNFOLDED_DIFF_LINES;
  const toggleFolding = () => {
    isUnfolded = !isUnfolded;
    renderIrPane(diff, true);
  };
  setChildren(getElement("ir-title"), [
    span("", state.step === 0 ? "IR as lowered" : `IR after ${getShortPassName(state.step)}`),
    addedCount > 0 && span("plus", `+${formatCount(addedCount)}`),
    removedCount > 0 && span("minus", `−${formatCount(removedCount)}`),
    isFoldable &&
      button("Whole program", toggleFolding, { id: "unfold", "aria-pressed": isUnfolded }),
  ]);
  irEntries = isFoldable && !isUnfolded ? foldUnchangedLines(diff) : diff;
  const blocks = getFunctions(versions[state.step]).flatMap((func) => func.blocks);
  const blocksByStart = new Map(blocks.map((block) => [block.start, block]));
  const renderEntry = (/** @type {number} */ index) => {
    const entry = irEntries[index];
    if (typeof entry !== "number") return renderIrLine(entry, blocksByStart);
    const label = `⋯ ${formatCount(entry, "unchanged line")}`;
    return html("div", { class: "line folded", click: toggleFolding }, label);
  };
  let targetIndex = findIrEntryIndex(
    (line) => highlights.get(getLineageId(line))?.role === "selected",
  );
  if (targetIndex < 0 && hasNavigated) targetIndex = findIrEntryIndex(({ sign }) => sign !== "");
  irList.setLines(irEntries.length, renderEntry, targetIndex);
}

/** @param {boolean} hasNavigated */
export function renderCodeView(hasNavigated) {
  const diff = buildDiff(state.step);
  renderSourcePane(diff, hasNavigated);
  renderIrPane(diff, hasNavigated);
}

/** Moves the selection by `delta` lines in the list `listId`. @param {string} listId @param {number} delta */
export function selectAdjacentLine(listId, delta) {
  if (listId === "source") {
    setSelection({ line: clamp((state.line ?? 0) + delta, 1, source.lines.length) });
    return;
  }
  // A rewritten instruction has two lines in the diff, which count as one.
  const diffLines = irEntries.filter((entry) => typeof entry !== "number");
  const lineageIds = [...new Set(diffLines.map(getLineageId))];
  const index = lineageIds.findIndex((id) => highlights.get(id)?.role === "selected");
  setSelection({ lineage: lineageIds[clamp(index + delta, 0, lineageIds.length - 1)] });
}

/** Narrows the selection to its next variable or, after the last, selects the whole line again. */
export function selectNextVariable() {
  const selectedRow = state.lineage === undefined ? undefined : highlights.get(state.lineage)?.row;
  const rows = selectedRow
    ? [selectedRow]
    : listRows(versions[state.step]).filter(({ line }) => line === state.line);
  const variables = [...new Set(rows.flatMap(({ defs, uses }) => [...defs, ...uses]))];
  const variable = variables[variables.indexOf(state.variable ?? "") + 1];
  setSelection({ line: state.line, lineage: state.lineage, variable });
}
