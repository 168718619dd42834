// The list of passes, grouped by fixpoint iteration. Passes that changed nothing are collapsed.
import { button, formatCount, getElement, html, setChildren, span } from "./dom.js";
import { data, getPassName, getShortPassName, versions } from "./history.js";
import { failingStep, state, updateState } from "./state.js";

/**
 * @typedef {object} PassGroup
 * @property {string} title
 * @property {string} shortTitle Empty unless the group is an iteration that changed the program.
 * @property {boolean} isConverged Whether the group is the last iteration of a fixpoint.
 * @property {boolean} isExpanded
 * @property {number[]} steps
 */

/** Returns whether `step` changed the program or has a finding. @param {number} step */
export const isSignificant = (step) =>
  data.steps[step].change !== null || step === data.finding?.step;

/** Splits the steps by iteration of the outermost fixpoint. Steps outside any have iteration 0. */
function splitByIteration() {
  /** @type {{iteration: number, steps: number[]}[]} */
  const chunks = [];
  for (const [step, { enclosing_iterations }] of data.steps.entries()) {
    const iteration = enclosing_iterations[0] ?? 0;
    const last = chunks.at(-1);
    if (last?.iteration === iteration) last.steps.push(step);
    else chunks.push({ iteration, steps: [step] });
  }
  return chunks;
}

/** @param {number} stage 0 if stages are not numbered. @param {number} iteration @param {boolean} isUnchanged */
function formatGroupTitles(stage, iteration, isUnchanged) {
  if (isUnchanged) return { title: iteration > 1 ? "Fixpoint" : "No change", shortTitle: "" };
  if (iteration === 0) return { title: "Once", shortTitle: "" };
  if (stage === 0) return { title: `Iteration ${iteration}`, shortTitle: `${iteration}` };
  return { title: `Stage ${stage}, iteration ${iteration}`, shortTitle: `${stage}.${iteration}` };
}

/** Returns a group for each chunk of `splitByIteration`. Adjacent chunks without changes are merged. */
function buildPassGroups() {
  const chunks = splitByIteration();
  // A stage is a fixpoint that changed the program. Stages are numbered if there are several.
  const stageStarts = chunks.filter(
    ({ iteration, steps }) => iteration === 1 && steps.some(isSignificant),
  );
  /** @type {PassGroup[]} */
  const groups = [];
  for (const { iteration, steps } of chunks) {
    const isUnchanged = !steps.some(isSignificant);
    const last = groups.at(-1);
    if (isUnchanged && last && !last.steps.some(isSignificant)) {
      last.steps.push(...steps);
      continue;
    }
    const stage =
      stageStarts.length > 1
        ? stageStarts.findLastIndex((start) => start.steps[0] <= steps[0]) + 1
        : 0;
    const titles = formatGroupTitles(stage, iteration, isUnchanged);
    groups.push({ ...titles, isConverged: isUnchanged && iteration > 1, isExpanded: false, steps });
  }
  return groups;
}

export const passGroups = buildPassGroups();

/** Returns, for example, "stage 2, iteration 1", if `step` ran in an iteration that changed the program.
 * @param {number} step */
export const formatIteration = (step) =>
  passGroups
    .find(({ shortTitle, steps }) => shortTitle && steps.includes(step))
    ?.title.toLowerCase();

/** @param {PassGroup} group */
const listVisibleSteps = (group) =>
  group.steps.filter((step) => group.isExpanded || isSignificant(step) || step === state.step);

/** Returns the visible step at the offset `delta` from the current one.
 * @param {number} delta @returns {number | undefined} */
export function findAdjacentStep(delta) {
  const steps = passGroups.flatMap(listVisibleSteps);
  return steps[steps.indexOf(state.step) + delta];
}

/** @param {number} step */
function renderPassItem(step) {
  const { change, remarks } = data.steps[step];
  const sizeDelta = change && step > 0 ? change.size - versions[step - 1].change.size : 0;
  const isCurrent = step === state.step;
  const label = [
    span("text", getShortPassName(step)),
    step === failingStep && span("badge failure", "failed"),
    !change && remarks.length > 0 && span("comment", formatCount(remarks.length, "remark")),
    sizeDelta < 0 && span("smaller", `−${formatCount(-sizeDelta)}`),
    sizeDelta > 0 && span("larger", `+${formatCount(sizeDelta)}`),
  ];
  return button(label, () => updateState({ step }), {
    id: `pass-${step}`,
    class: `pass ${isSignificant(step) ? "" : "no-op"} ${step === failingStep ? "failing" : ""}`,
    title: getPassName(step),
    tabindex: isCurrent ? 0 : -1,
    "aria-current": isCurrent ? "step" : undefined,
  });
}

/** @param {PassGroup} group @param {number} groupIndex */
function renderGroupHeading(group, groupIndex) {
  const noOpCount = group.steps.filter((step) => !isSignificant(step)).length;
  if (noOpCount === 0) return groupIndex > 0 && html("div", { class: "iteration" }, group.title);
  const toggleExpansion = () => {
    group.isExpanded = !group.isExpanded;
    updateState({});
  };
  const label = [span("text", group.title), span("no-op", `${formatCount(noOpCount)} no-op`)];
  return button(label, toggleExpansion, {
    id: `iteration-${groupIndex}`,
    class: "iteration",
    "aria-expanded": group.isExpanded,
    title: `${formatCount(noOpCount, "pass", "passes")} changed nothing`,
  });
}

/** @param {boolean} hasNavigated */
export function renderPassList(hasNavigated) {
  const list = getElement("passes");
  const { scrollTop, scrollLeft } = list;
  const items = passGroups.flatMap((group, index) => [
    renderGroupHeading(group, index),
    ...listVisibleSteps(group).map(renderPassItem),
  ]);
  setChildren(list, items);
  list.scrollTo(scrollLeft, scrollTop);
  if (!hasNavigated) return;
  const outer = list.getBoundingClientRect();
  const inner = getElement(`pass-${state.step}`).getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    list.scrollBy(0, inner.top - outer.top - outer.height / 2);
  }
  list.scrollBy(inner.left - outer.left - (outer.width - inner.width) / 2, 0);
}
