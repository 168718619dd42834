// The page of `check`: the source, with the verdict and invariant of each check below its line.
import {
  button,
  formatCount,
  getElement,
  hasModifierKey,
  html,
  readPageData,
  renderKeys,
  renderMessage,
  renderTitle,
  setChildren,
  span,
} from "./dom.js";
import { SourceText } from "./source.js";

/** @type {CheckData} */
const { report, spans, source: sourceText } = readPageData();
const source = new SourceText(sourceText);

/** The CSS class of each verdict, in decreasing severity. @type {Record<string, string>} */
const VERDICT_CLASSES = {
  refuted: "failure",
  unknown: "warning",
  proved: "success",
  unreachable: "neutral",
};

const checks = report.checks.map((check, index) => {
  const [start, end] = spans[index];
  return { ...check, index, start, end, line: source.findLineNumber(start, end) };
});
/** @typedef {typeof checks[number]} LocatedCheck */

/** @type {Set<string>} */
const hiddenVerdicts = new Set();
let focusedIndex = -1;

/** Returns the notes that explain the verdict of `check`, keyed by label. @param {Check} check */
function collectNotes({ verdict, invariant, proof, ranking, counterexample }) {
  if (counterexample) {
    const { message, command, contradicts_proof } = counterexample;
    const error =
      contradicts_proof &&
      "imp-opt also proved this property, which is a bug: no proof for this program is reliable";
    return { run: message, replay: command, error };
  }
  if (verdict === "unknown") return { known: invariant || "nothing" };
  return {
    proof: proof === "only-run" && "concrete execution; the path does not depend on the input",
    ranking: ranking?.join(", then "),
    invariant: verdict === "proved" && invariant,
  };
}

/** @param {LocatedCheck} check */
function renderCheck(check) {
  const { index, verdict, summary } = check;
  const notes = Object.entries(collectNotes(check)).flatMap(([label, text]) =>
    text ? [html("dt", {}, label), html("dd", { class: label }, text)] : [],
  );
  return html(
    "div",
    {
      id: `check-${index + 1}`,
      class: `check ${VERDICT_CLASSES[verdict]}`,
      tabindex: -1,
      focus: () => handleCheckFocus(index),
    },
    html("p", {}, span("badge", verdict), renderMessage(summary)),
    notes.length > 0 && html("dl", {}, notes),
  );
}

/** Renders a source line, and highlights the span of `check`.
 * @param {number} line @param {LocatedCheck} [check] */
function renderSourceLine(line, check) {
  return html(
    "div",
    { id: `line-${line}`, class: `line ${check ? VERDICT_CLASSES[check.verdict] : ""}` },
    span("gutter", String(line)),
    span("text", source.renderTokens(line, check ? [check] : [])),
  );
}

/** @param {LocatedCheck[]} candidates */
function findMostSevere(candidates) {
  for (const verdict of Object.keys(VERDICT_CLASSES)) {
    const check = candidates.find((candidate) => candidate.verdict === verdict);
    if (check) return check;
  }
  return undefined;
}

const listVisibleChecks = () => checks.filter(({ verdict }) => !hiddenVerdicts.has(verdict));

function renderAnnotatedSource() {
  const checksByLine = Map.groupBy(listVisibleChecks(), ({ line }) => line);
  const lines = source.lines.flatMap((_, index) => {
    const lineChecks = checksByLine.get(index + 1) ?? [];
    return [
      renderSourceLine(index + 1, findMostSevere(lineChecks)),
      ...lineChecks.map(renderCheck),
    ];
  });
  const unlocatedChecks = checksByLine.get(0) ?? [];
  setChildren(getElement("source"), [...unlocatedChecks.map(renderCheck), ...lines]);
}

/** Highlights the span of the check at `index`, and stores the index in the URL fragment.
 * @param {number} index */
function handleCheckFocus(index) {
  const { line } = checks[index];
  focusedIndex = index;
  if (line > 0) getElement(`line-${line}`).replaceWith(renderSourceLine(line, checks[index]));
  history.replaceState(null, "", `#check-${index + 1}`);
}

/** @param {LocatedCheck | undefined} check */
function focusCheck(check) {
  if (!check) return;
  const element = getElement(`check-${check.index + 1}`);
  element.scrollIntoView({ block: "center" });
  element.focus();
}

/** Creates a button that counts the checks with `verdict`, and toggles their visibility.
 * @param {string} verdict */
function createVerdictFilter(verdict) {
  const count = checks.filter((check) => check.verdict === verdict).length;
  if (count === 0) return undefined;
  const toggleVisibility = () => {
    if (hiddenVerdicts.has(verdict)) hiddenVerdicts.delete(verdict);
    else hiddenVerdicts.add(verdict);
    element.ariaPressed = String(!hiddenVerdicts.has(verdict));
    renderAnnotatedSource();
  };
  const element = button(`${formatCount(count)} ${verdict}`, toggleVisibility, {
    class: VERDICT_CLASSES[verdict],
    "aria-pressed": true,
    title: "Show or hide these checks",
  });
  return element;
}

function formatSummary() {
  if (checks.length === 0) return "the program has no operation to check";
  const safeCount = checks.filter(({ verdict }) =>
    ["proved", "unreachable"].includes(verdict),
  ).length;
  const summary = `(${formatCount(safeCount)} of ${formatCount(checks.length, "check")} proved or unreachable)`;
  return report.over_budget
    ? `${summary}; the analysis exceeded its budget and reduced its precision`
    : summary;
}

addEventListener("keydown", (event) => {
  if (hasModifierKey(event)) return;
  if (event.key === "ArrowRight") {
    focusCheck(listVisibleChecks().find(({ index }) => index > focusedIndex));
  } else if (event.key === "ArrowLeft") {
    focusCheck(listVisibleChecks().findLast(({ index }) => index < focusedIndex));
  }
});

renderTitle(
  report.file,
  { label: report.verdict, message: formatSummary() },
  VERDICT_CLASSES[report.verdict],
);
setChildren(getElement("totals"), [
  ...Object.keys(VERDICT_CLASSES).map(createVerdictFilter),
  checks.length > 0 && span("comment keys", renderKeys("←", "→"), " checks"),
]);
renderAnnotatedSource();
const linkedCheck = checks.find(({ index }) => location.hash === `#check-${index + 1}`);
focusCheck(linkedCheck ?? (report.verdict === "proved" ? undefined : findMostSevere(checks)));
