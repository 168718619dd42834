// The text panels: the current pass, its finding, its remarks, and the history of the selection.
import {
  button,
  formatCount,
  getElement,
  html,
  renderKeys,
  renderMessage,
  setChildren,
  span,
} from "./dom.js";
import { data, getPassName, getVersionBefore, lineages, source } from "./history.js";
import { formatIteration } from "./passes.js";
import { failingStep, highlights, setSelection, state, updateState } from "./state.js";

/** @import { Lineage } from "./history.js" */

const MAX_HISTORY_ITEMS = 30;
/** Maximum number of a source line's instructions for which history items are built. */
const MAX_LINE_INSTRUCTIONS = 300;

/** @param {number} step */
function describeStep(step) {
  const { pass, change } = data.steps[step];
  if (step === 0) return "The program in three-address code, before any pass";
  if (Object.hasOwn(data.pass_descriptions, pass)) return data.pass_descriptions[pass];
  if (step === failingStep && !change) return "The pass produced no valid program";
  return "An external pass, run as a command";
}

export function renderStepHeading() {
  const { change } = data.steps[state.step];
  const followsOmitted = !change?.is_omitted && getVersionBefore(state.step)?.change.is_omitted;
  const tags = [
    formatIteration(state.step),
    !change && state.step !== failingStep && "changed nothing",
    followsOmitted && "the diff includes the omitted passes",
  ];
  const description = describeStep(state.step);
  setChildren(getElement("step"), [
    html("h2", {}, getPassName(state.step)),
    ...tags.map((tag) => tag && span("tag", tag)),
    html("p", {}, renderMessage(`${description[0].toUpperCase()}${description.slice(1)}.`)),
  ]);
}

/** Renders the exit status and output of `runs[side]`, and marks where the other run differs.
 * @param {Finding["runs"]} runs @param {number} side 0 before the pass, and 1 after it. */
function renderRunPane(runs, side) {
  const {
    status,
    omitted_line_counts: [leadingCount, trailingCount],
    lines,
  } = runs[side];
  const otherRun = runs[1 - side];
  const mismatchClass = side === 0 ? "expected" : "actual";
  const renderEllipsis = (/** @type {number} */ count) =>
    count > 0 && html("div", { class: "comment" }, `⋯ ${formatCount(count, "line")}`);
  const lineElements = lines.map((line, index) =>
    html("div", { class: line === otherRun.lines[index] ? "" : mismatchClass }, line || " "),
  );
  const placeholder = lines.length === 0 && leadingCount === 0 && span("comment", "(no output)");
  const statusElement = span(status === otherRun.status ? "comment" : mismatchClass, status);
  return html(
    "div",
    { class: "run" },
    html("h4", {}, side === 0 ? "Before: " : "After: ", statusElement),
    html(
      "pre",
      { tabindex: 0 },
      renderEllipsis(leadingCount),
      lineElements,
      renderEllipsis(trailingCount),
      placeholder,
    ),
  );
}

export function renderFinding() {
  const { finding } = data;
  const section = getElement("finding");
  section.hidden = finding?.step !== state.step;
  if (!finding || section.hidden) return;
  const { summary, input, runs, details } = finding;
  const isNote = failingStep === undefined;
  section.className = isNote ? "note" : "";
  setChildren(section, [
    isNote &&
      html(
        "p",
        {},
        renderMessage("This pass removes a run-time error. `--strict` makes that a finding."),
      ),
    input !== null &&
      html("div", { class: "run" }, html("h4", {}, "Input"), html("pre", {}, input)),
    ...runs.map((_, side) => renderRunPane(runs, side)),
    details !== null &&
      html(
        "div",
        { class: "run" },
        html("h4", {}, renderMessage(summary)),
        html("pre", { tabindex: 0 }, details),
      ),
  ]);
  for (const output of section.querySelectorAll("pre")) {
    const firstMismatch = output.querySelector(".expected, .actual");
    output.scrollTop =
      firstMismatch instanceof HTMLElement ? firstMismatch.offsetTop - 40 : output.scrollHeight;
  }
}

/** @param {number} line */
const createLineLink = (line) =>
  line > 0 && button(`line ${line}`, () => setSelection({ line }), { class: "link" });

/** @param {number} step */
const createStepLink = (step) =>
  button(getPassName(step), () => updateState({ step }), { class: "link" });

/** Renders `items`, followed by a count of the omitted ones.
 * @param {import("./dom.js").Child[][]} items @param {number} omittedCount */
function renderItemList(items, omittedCount) {
  return html(
    "ul",
    {},
    items.map((item) => html("li", {}, item)),
    omittedCount > 0 && html("li", { class: "comment" }, `and ${formatCount(omittedCount)} more`),
  );
}

export function renderRemarks() {
  const { remarks, omitted_remark_count } = data.steps[state.step];
  const located = remarks.map(([start, end, message]) => ({
    line: source.findLineNumber(start, end),
    message,
  }));
  const groups = Map.groupBy(located, ({ line, message }) => `${line} ${message}`);
  const items = [...groups.values()].map(([{ line, message }, ...duplicates]) => [
    createLineLink(line),
    " ",
    ...renderMessage(message),
    duplicates.length > 0 && span("comment", ` (${duplicates.length + 1} times)`),
  ]);
  const section = getElement("remarks");
  section.hidden = items.length === 0;
  setChildren(section, [html("h3", {}, "Remarks"), renderItemList(items, omitted_remark_count)]);
}

/** @param {number | undefined} removedBy The step that removed an instruction, if any did. */
function renderRemoval(removedBy) {
  if (removedBy === undefined) return [span("plus", "is in the final program")];
  const iteration = formatIteration(removedBy);
  return [
    span("minus", "removed by "),
    createStepLink(removedBy),
    iteration && span("comment", ` in ${iteration}`),
  ];
}

/** Returns the number of copies of `lineage` that remain after its removal: lines with the same
 * source span that a pass added.
 * @param {Lineage} lineage */
function countRemainingCopies({ revisions, removedBy }) {
  const { line, start, end } = revisions[0].row;
  if (line === 0 || removedBy === undefined) return 0;
  const copies = lineages.filter((other) => {
    const { step, row } = other.revisions[0];
    const isPresent =
      step <= removedBy && (other.removedBy === undefined || other.removedBy > removedBy);
    return step > 0 && isPresent && row.start === start && row.end === end;
  });
  return copies.length;
}

/** Returns a heading, and an item for each revision of `lineage`. @param {Lineage} lineage */
function buildInstructionHistory(lineage) {
  const { revisions, removedBy } = lineage;
  const items = revisions.map(({ step, row }, index) => {
    let action = "added by ";
    if (index > 0)
      action = row.text === revisions[index - 1].row.text ? "moved by " : "rewritten by ";
    return [
      html("code", {}, row.text),
      " ",
      step > 0 && span("comment", action),
      createStepLink(step),
    ];
  });
  const copyCount = countRemainingCopies(lineage);
  const heading = [
    createLineLink(revisions[0].row.line),
    " ",
    ...renderRemoval(removedBy),
    copyCount > 0 &&
      span("comment", `, which left ${formatCount(copyCount, "copy", "copies")} of it`),
  ];
  return { heading, items };
}

/** @param {number} lineageId */
function renderInstructionItem(lineageId) {
  const { revisions, removedBy } = lineages[lineageId];
  const { step, row } = revisions[0];
  const link = button(html("code", {}, row.text), () => setSelection({ lineage: lineageId }), {
    class: "link",
  });
  const origin =
    step > 0 ? [span("comment", "added by "), createStepLink(step), span("comment", ", ")] : [];
  return [link, " ", ...origin, ...renderRemoval(removedBy)];
}

/** Returns a heading, and an item for each instruction and remark of the source `line`. @param {number} line */
function buildLineHistory(line) {
  const lineageIds = [...lineages.keys()].filter(
    (id) => lineages[id].revisions[0].row.line === line,
  );
  const lastRemoval = lineageIds.reduce(
    (max, id) => Math.max(max, lineages[id].removedBy ?? Number.POSITIVE_INFINITY),
    0,
  );
  let status;
  if (lineageIds.length === 0) status = [span("comment", "has no code")];
  else if (Number.isFinite(lastRemoval)) status = renderRemoval(lastRemoval);
  else status = [span("plus", "has code in the final program")];
  const remarkItems = data.steps.flatMap(({ remarks }, step) =>
    remarks
      .filter(([start, end]) => source.findLineNumber(start, end) === line)
      .map(([, , message]) => [createStepLink(step), " ", ...renderMessage(message)]),
  );
  const instructionItems = lineageIds.slice(0, MAX_LINE_INSTRUCTIONS).map(renderInstructionItem);
  return { heading: [`Line ${line} `, ...status], items: [...instructionItems, ...remarkItems] };
}

function renderUsageHint() {
  return [
    span("", "Select a line, an instruction or a variable to track it across passes."),
    span(
      "keys",
      renderKeys("←", "→"),
      " passes ",
      renderKeys("1", "2", "3"),
      " views ",
      renderKeys("↑", "↓"),
      " lines ",
      renderKeys("v"),
      " variables",
    ),
  ];
}

/** Renders the number of highlights with `role`, if there are any. @param {string} role @param {string} noun */
function renderHighlightLegend(role, noun) {
  const count = [...highlights.values()].filter((highlight) => highlight.role === role).length;
  return count > 0 && span("legend", span(`swatch ${role}`), formatCount(count, noun));
}

function buildSelectionHistory() {
  if (state.lineage !== undefined) return buildInstructionHistory(lineages[state.lineage]);
  return state.line ? buildLineHistory(state.line) : undefined;
}

export function renderInspector() {
  const section = getElement("inspector");
  const selectionHistory = buildSelectionHistory();
  section.className = selectionHistory ? "" : "hint";
  if (!selectionHistory) {
    setChildren(section, renderUsageHint());
    return;
  }
  const { heading, items } = selectionHistory;
  const title = html(
    "h3",
    {},
    span("", state.variable !== undefined && [html("code", {}, state.variable), " in "], heading),
    renderHighlightLegend("def", "reaching definition"),
    renderHighlightLegend("use", "use"),
    button("×", () => setSelection({}), {
      title: "Clear the selection (Esc)",
      "aria-label": "Clear the selection",
    }),
  );
  setChildren(section, [
    title,
    renderItemList(items.slice(0, MAX_HISTORY_ITEMS), items.length - MAX_HISTORY_ITEMS),
  ]);
}
