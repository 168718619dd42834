// The entry point of the pipeline report: renders the page on each state update, and handles keys.
import { renderCodeView, selectAdjacentLine, selectNextVariable } from "./code.js";
import { advanceVisit, renderDataflowView } from "./dataflow.js";
import { button, getElement, hasModifierKey, renderTitle, setChildren } from "./dom.js";
import { renderGraphView } from "./graph.js";
import { data, versions } from "./history.js";
import { renderFinding, renderInspector, renderRemarks, renderStepHeading } from "./inspector.js";
import { renderChart, renderMetrics } from "./overview.js";
import { findAdjacentStep, isSignificant, renderPassList } from "./passes.js";
import { failingStep, setSelection, state, subscribeToState, updateState, VIEWS } from "./state.js";

/** @type {Record<string, (hasNavigated: boolean) => void>} */
const VIEW_RENDERERS = {
  code: renderCodeView,
  graph: renderGraphView,
  dataflow: renderDataflowView,
};

/** @param {number} delta */
const advanceStep = (delta) => updateState({ step: findAdjacentStep(delta) });

/** @param {string} view */
const createViewTab = (view) =>
  button(view, () => updateState({ view }), {
    id: `tab-${view}`,
    "aria-pressed": view === state.view,
  });

/** @param {boolean} hasNavigated */
function renderPage(hasNavigated) {
  const focusedId = document.activeElement?.id ?? "";
  const isOmitted = versions[state.step].change.is_omitted;
  renderChart();
  renderPassList(hasNavigated);
  renderStepHeading();
  setChildren(getElement("views"), VIEWS.map(createViewTab));
  getElement("omitted").hidden = !isOmitted;
  for (const view of VIEWS) getElement(view).hidden = isOmitted || view !== state.view;
  renderFinding();
  renderRemarks();
  renderInspector();
  if (!isOmitted) VIEW_RENDERERS[state.view](hasNavigated);
  // Rendering may have replaced the focused element.
  const newFocusedId = focusedId.startsWith("pass-") ? `pass-${state.step}` : focusedId;
  document.getElementById(newFocusedId)?.focus({ preventScroll: true });
}

/** Returns the action bound to `key` while `target` has the focus, if there is one.
 * @param {string} key @param {Element} target */
function findKeyAction(key, target) {
  const isNavigationKey = /^(Arrow|Home|End)/.test(key);
  if (target.matches("select")) return undefined;
  if (isNavigationKey && target.matches("input, .viewport, pre")) return undefined;
  const moveVertically = (/** @type {number} */ delta) =>
    target.matches(".listing") ? selectAdjacentLine(target.id, delta) : advanceStep(delta);
  /** @type {Record<string, () => unknown>} */
  const actions = {
    ArrowLeft: () => advanceStep(-1),
    ArrowRight: () => advanceStep(1),
    ArrowUp: () => moveVertically(-1),
    ArrowDown: () => moveVertically(1),
    Home: () => updateState({ step: 0 }),
    End: () => updateState({ step: data.steps.findLastIndex((_, step) => isSignificant(step)) }),
    Escape: () => setSelection({}),
    v: selectNextVariable,
  };
  for (const [index, view] of VIEWS.entries()) actions[index + 1] = () => updateState({ view });
  if (state.view === "dataflow") {
    actions[","] = () => advanceVisit(-1);
    actions["."] = () => advanceVisit(1);
  }
  return actions[key];
}

function getVerdictClass() {
  if (failingStep !== undefined) return "failure";
  return data.verdict.label === "same" ? "success" : "warning";
}

addEventListener("keydown", (event) => {
  if (hasModifierKey(event)) return;
  const action = findKeyAction(
    event.key,
    event.target instanceof Element ? event.target : document.body,
  );
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("resize", () => renderPage(false));
getElement("previous").addEventListener("click", () => advanceStep(-1));
getElement("next").addEventListener("click", () => advanceStep(1));

renderTitle(data.name, data.verdict, getVerdictClass());
renderMetrics();
subscribeToState(renderPage);
