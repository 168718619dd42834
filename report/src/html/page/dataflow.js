// The dataflow view: steps through the solver's visits to the blocks of one function.
import {
  button,
  clamp,
  createDropdown,
  createNotice,
  formatCount,
  getElement,
  html,
  setChildren,
  span,
} from "./dom.js";
import {
  chooseFunction,
  createMissingFunctionNotice,
  createViewport,
  createZoomDropdown,
  MAX_NODE_COLUMNS,
  renderGraph,
  renderPreservingScroll,
} from "./graph.js";
import { data, getFunctions, versions } from "./history.js";
import { state, updateState } from "./state.js";

/** @import { Func } from "./history.js" */
/** @typedef {{iteration: number, block: number, changed: boolean, in: number, out: number}} Visit */

/** Maximum height of a fact in a node. The side panel shows the whole fact. */
const MAX_FACT_LINES = 3;
/** The length of "not yet visited". */
const MIN_FACT_LENGTH = 15;
/** The width of `.fact-label` in the style sheet. */
const FACT_LABEL_COLUMNS = 4;

let visitIndex = 0;
let lastVisitIndex = 0;

/** @param {number} delta */
export const advanceVisit = (delta) =>
  updateState({ visit: clamp(visitIndex + delta, 0, lastVisitIndex) });

/** @param {Trace} trace @returns {Visit[]} */
const decodeVisits = (trace) =>
  trace.visits.map(([iteration, block, changed, inFact, outFact]) => {
    return { iteration, block, changed, in: inFact, out: outFact };
  });

/** Returns the members of a fact as strings, or null for an unreachable block. @param {number} factId */
function listMembers(factId) {
  const fact = data.facts[factId];
  if (fact === null || Array.isArray(fact)) return fact;
  return Object.entries(fact).map(([name, value]) => `${name}=${value}`);
}

/** Renders a fact, and marks the members added since `previousId`. With `showsRemoved`, also lists
 * the removed members.
 * @param {number | undefined} factId @param {number} [previousId] */
function renderFact(factId, previousId, showsRemoved = false) {
  if (factId === undefined) return [span("comment", "not yet visited")];
  const members = listMembers(factId);
  if (!members) return [span("comment", "unreachable")];
  const previous = previousId === undefined ? members : (listMembers(previousId) ?? []);
  const elements = members.map((member) =>
    html(previous.includes(member) ? "span" : "ins", {}, member),
  );
  if (showsRemoved) {
    for (const member of previous)
      if (!members.includes(member)) elements.push(html("del", {}, member));
  }
  return ["{", ...elements.flatMap((element, index) => (index ? [", ", element] : [element])), "}"];
}

/** Returns the visits to `block` up to the current visit, latest first.
 * @param {Visit[]} visits @param {number} block @returns {(Visit | undefined)[]} */
const listPastVisits = (visits, block) =>
  visits
    .slice(0, visitIndex + 1)
    .filter((visit) => visit.block === block)
    .reverse();

/** Returns the `in` and `out` banners of `block`. Each is sized for its longest fact in the trace, so
 * that the layout is the same at every visit.
 * @param {Trace} trace @param {Visit[]} visits @param {number} block
 * @returns {import("./graph.js").NodeDecorations} */
function buildFactDecorations(trace, visits, block) {
  const [latest, previous] = listPastVisits(visits, block);
  const isCurrent = visits[visitIndex].block === block;
  const blockVisits = visits.filter((visit) => visit.block === block);
  const computeMaxLength = (/** @type {"in" | "out"} */ side) =>
    Math.max(
      MIN_FACT_LENGTH,
      ...blockVisits.map((visit) => `{${(listMembers(visit[side]) ?? []).join(", ")}}`.length),
    );
  /** @param {"in" | "out"} side @param {number} columnCount */
  const renderBanner = (side, columnCount) => {
    const neededLines = Math.ceil(computeMaxLength(side) / (columnCount - FACT_LABEL_COLUMNS));
    const lineCount = Math.min(MAX_FACT_LINES, neededLines);
    const fact = renderFact(latest?.[side], isCurrent ? previous?.[side] : undefined);
    const attributes = { class: "fact", style: `--lines:${lineCount}` };
    return {
      lineCount,
      element: html("div", attributes, span("fact-label", side), span("set", fact)),
    };
  };
  const maxLength = Math.max(computeMaxLength("in"), computeMaxLength("out"));
  return {
    className: isCurrent ? "unshaded current" : "unshaded",
    minColumns: Math.min(MAX_NODE_COLUMNS, maxLength + FACT_LABEL_COLUMNS),
    renderAbove: (columnCount) => renderBanner("in", columnCount),
    renderBelow: (columnCount) => renderBanner("out", columnCount),
    getPrefix: (instIndex) =>
      (trace.definition_numbers[block]?.[instIndex] ?? []).map((number) => `${number}: `).join(""),
  };
}

/** Renders the details of the current visit. @param {Trace} trace @param {Visit[]} visits @param {Func} func */
function renderVisitPanel(trace, visits, func) {
  const visit = visits[visitIndex];
  const [, previous] = listPastVisits(visits, visit.block);
  const genKill = trace.gen_kill_sets[visit.block];
  /** @param {string} label @param {import("./dom.js").Child[]} fact */
  const renderEntry = (label, fact) => [html("dt", {}, label), html("dd", {}, fact)];
  return [
    html(
      "h4",
      {},
      `Iteration ${visit.iteration}: `,
      html("code", {}, func.blocks[visit.block].name),
    ),
    html(
      "dl",
      {},
      renderEntry("in", renderFact(visit.in, previous?.in, true)),
      genKill && renderEntry("gen", renderFact(genKill[0])),
      genKill && renderEntry("kill", renderFact(genKill[1])),
      renderEntry("out", renderFact(visit.out, previous?.out, true)),
    ),
    html(
      "p",
      {},
      `The result of the transfer function ${visit.changed ? "changed" : "is unchanged"}.`,
      visitIndex === lastVisitIndex &&
        html("strong", {}, " The worklist is empty: this is the fixpoint."),
    ),
    trace.definition_numbers.length > 0 &&
      html(
        "p",
        { class: "comment" },
        "Definitions are numbered in the graph. x? is the value of x on entry.",
      ),
  ];
}

// The controls are created once, because replacing the slider would interrupt a drag.
const visitSlider = /** @type {HTMLInputElement} */ (
  html("input", { type: "range", id: "visit", min: 0, "aria-label": "Visit" })
);
visitSlider.addEventListener("input", () => updateState({ visit: visitSlider.valueAsNumber }));
const dropdownGroup = span("group");
const visitLabel = span("comment");
const solverPanes = html("div", { class: "panes" });
const visitControls = span(
  "group",
  button("‹", () => advanceVisit(-1), {
    id: "previous-visit",
    title: "Previous visit (,)",
    "aria-label": "Previous visit",
  }),
  button("›", () => advanceVisit(1), {
    id: "next-visit",
    title: "Next visit (.)",
    "aria-label": "Next visit",
  }),
  visitSlider,
  visitLabel,
);
setChildren(getElement("dataflow"), [
  html("div", { class: "toolbar" }, dropdownGroup, visitControls),
  solverPanes,
]);

/** @param {string} name The function. @param {boolean} isInterprocedural */
function createMissingTraceNotice(name, isInterprocedural) {
  return createNotice(
    isInterprocedural
      ? "This interprocedural analysis is traced only for the reachable functions of a small program, as lowered."
      : `The trace of @${name} at this step is too large for the report. A large program has traces for some functions, as lowered and after the last pass.`,
  );
}

/** @param {boolean} hasNavigated */
export function renderDataflowView(hasNavigated) {
  const version = versions[state.step];
  const { name, dropdown } = chooseFunction(({ traceIndex }) => traceIndex !== null);
  const func = getFunctions(version).find((func) => func.name === name);
  const analysisNames = data.analyses.map(({ name }) => name);
  const analysisIndex = Math.max(0, analysisNames.indexOf(state.analysis ?? ""));
  const analysis = data.analyses[analysisIndex];
  const onChange = (/** @type {string} */ analysis) => updateState({ analysis, visit: undefined });
  const analysisDropdown = createDropdown("analysis", analysisNames, analysis.name, onChange);
  setChildren(dropdownGroup, [dropdown, analysisDropdown, createZoomDropdown()]);

  // An unchanged function keeps its traces, but a change to a caller invalidates interprocedural facts.
  const isStale = analysis.is_interprocedural && version.step > 0;
  const trace = isStale ? undefined : data.traces[func?.traceIndex ?? -1]?.[analysisIndex];
  visitControls.hidden = !trace;
  if (!func || !trace) {
    const notice = func
      ? createMissingTraceNotice(name, analysis.is_interprocedural)
      : createMissingFunctionNotice(name);
    setChildren(solverPanes, [notice]);
    return;
  }
  const visits = decodeVisits(trace);
  lastVisitIndex = visits.length - 1;
  visitIndex = Math.min(state.visit ?? 0, lastVisitIndex);
  Object.assign(visitSlider, { max: lastVisitIndex, value: visitIndex });
  visitLabel.textContent = `visit ${formatCount(visitIndex + 1)} of ${formatCount(visits.length)}`;
  renderPreservingScroll(solverPanes, hasNavigated, ".current", () => {
    const viewport = createViewport("Graph");
    const summary = html("p", { class: "comment" }, `${analysis.summary}.`);
    setChildren(solverPanes, [
      html("div", { class: "pane" }, viewport),
      html("aside", { "aria-live": "polite" }, summary, renderVisitPanel(trace, visits, func)),
    ]);
    renderGraph(viewport, version, func, new Map(), (block) =>
      buildFactDecorations(trace, visits, block),
    );
  });
}
