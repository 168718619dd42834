// The view state. It is stored in the URL fragment, so that a link or a reload restores it.
import { data, lineages, source } from "./history.js";
import { computeHighlights } from "./selection.js";

/** @import { Selection } from "./selection.js" */
/** @typedef {Selection & {step: number, view: string, func?: string, analysis?: string, visit?: number}} ViewState */

export const VIEWS = ["code", "graph", "dataflow"];

/** The step of the failing pass. It is undefined if the finding is only a note. */
export const failingStep = ["same", "inconclusive"].includes(data.verdict.label)
  ? undefined
  : data.finding?.step;

/** @returns {ViewState} */
function parseUrlFragment() {
  const params = new URLSearchParams(location.hash.slice(1));
  const getString = (/** @type {string} */ key) => params.get(key) ?? undefined;
  /** @param {string} key @param {number} end The exclusive upper bound. */
  const getIndex = (key, end) => {
    const text = params.get(key) ?? "";
    return /^\d+$/.test(text) && Number(text) < end ? Number(text) : undefined;
  };
  return {
    step: getIndex("step", data.steps.length) ?? failingStep ?? 0,
    view: VIEWS.find((view) => view === getString("view")) ?? "code",
    func: getString("func"),
    analysis: getString("analysis"),
    visit: getIndex("visit", Number.POSITIVE_INFINITY),
    line: getIndex("line", source.lines.length + 1),
    lineage: getIndex("lineage", lineages.length),
    variable: getString("variable"),
  };
}

export const state = parseUrlFragment();
export let highlights = computeHighlights(state.step, state);

/** @typedef {(hasNavigated: boolean) => void} StateListener `hasNavigated` is whether the step or the view changed. */

/** @type {StateListener} */
let stateListener = () => {};

/** Calls `listener` now, and after every update of the state. @param {StateListener} listener */
export function subscribeToState(listener) {
  stateListener = listener;
  addEventListener("hashchange", () => updateState(parseUrlFragment()));
  listener(true);
}

/** @param {Partial<ViewState>} update */
export function updateState(update) {
  const { step = state.step, view = state.view } = update;
  const hasNavigated = step !== state.step || view !== state.view;
  if (hasNavigated) state.visit = undefined;
  Object.assign(state, update, { step, view });
  highlights = computeHighlights(state.step, state);
  stateListener(hasNavigated);
  const params = new URLSearchParams();
  for (const [key, value] of Object.entries(state)) {
    if (value !== undefined) params.set(key, String(value));
  }
  history.replaceState(null, "", `#${params}`);
}

/** @param {Selection} selection */
export const setSelection = ({ line, lineage, variable }) =>
  updateState({ line, lineage, variable });
