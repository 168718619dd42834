// The graph view: the control-flow graph of one function, before and after the current step.
import { createSelectListener, renderBlockCount, renderIrTokens, SIGN_CLASSES } from "./code.js";
import {
  createDropdown,
  createNotice,
  formatCount,
  getElement,
  html,
  setChildren,
  span,
  svg,
} from "./dom.js";
import {
  buildDiff,
  data,
  findEnclosingFunction,
  getFunctions,
  getRow,
  getShortPassName,
  getVersionBefore,
  UNREACHED,
  versions,
} from "./history.js";
import { computeLayout } from "./layout.js";
import { highlights, state, updateState } from "./state.js";

/** @import { Block, DiffLine, Func, Version } from "./history.js" */
/** @typedef {(columnCount: number) => {element: HTMLElement, lineCount: number}} BannerRenderer Renders a full-width annotation of a node. */
/**
 * @typedef {object} NodeDecorations
 * @property {string} [className]
 * @property {number} [minColumns]
 * @property {BannerRenderer} [renderAbove] The banner above the instructions.
 * @property {BannerRenderer} [renderBelow] The banner below them.
 * @property {(instIndex: number) => string} [getPrefix] The text before an instruction.
 */

const MAX_GRAPH_BLOCKS = 250;
const MAX_NODE_LINES = 40;
/** The number of lines at the end of a truncated block that remain visible. */
const NODE_TAIL_LINES = 4;
export const MAX_NODE_COLUMNS = 44;
const MIN_NODE_COLUMNS = 10;
// Sizes in pixels, which must agree with `.node` and `.row` in the style sheet.
const NODE_LINE_HEIGHT = 17;
const NODE_COLUMN_WIDTH = 7.25;
const NODE_HORIZONTAL_PADDING = 20;
const NODE_VERTICAL_PADDING = 7;

/** The scale of each zoom mode, given the scales at which the graph fits the viewport's width and height.
 * @type {Record<string, (widthScale: number, heightScale: number) => number>} */
const ZOOM_MODES = {
  "Fit width": (widthScale) => Math.max(0.6, widthScale),
  "Whole graph": (widthScale, heightScale) => Math.max(0.1, Math.min(widthScale, heightScale)),
  "Full size": () => 1,
};
let zoomMode = "Fit width";

/** @param {DiffLine[]} diffLines */
function collectEnclosingFunctions(diffLines) {
  const funcs = diffLines.flatMap(
    ({ version, index }) => findEnclosingFunction(version, index) ?? [],
  );
  return [...new Set(funcs)];
}

/** Returns the name of the function to display, and a dropdown that changes it. That is the function
 * in the view state, or else the one with the selection, or else the largest that the step changed.
 * @param {(func: Func) => boolean} isDisplayable Functions that satisfy it are preferred to larger ones. */
export function chooseFunction(isDisplayable) {
  const diff = buildDiff(state.step);
  const funcs = [versions[state.step], getVersionBefore(state.step) ?? []]
    .flat()
    .flatMap(getFunctions);
  const [selected] = collectEnclosingFunctions(
    diff.filter(({ version, index }) => highlights.has(version.lineageIds[index])),
  );
  const changed = collectEnclosingFunctions(diff.filter(({ sign }) => sign));
  const [largest] = (changed.length > 0 ? changed : funcs).toSorted(
    (a, b) =>
      Number(isDisplayable(b)) - Number(isDisplayable(a)) || b.blocks.length - a.blocks.length,
  );
  const name =
    (funcs.find(({ name }) => name === state.func) ?? selected ?? largest)?.name ?? "main";

  const names = [...new Set(funcs.map(({ name }) => name))];
  const changedNames = new Set(changed.map(({ name }) => name));
  const formatLabel = (/** @type {string} */ name) =>
    `@${name}${changedNames.has(name) ? " (changed)" : ""}`;
  const onChange = (/** @type {string} */ func) => updateState({ func, visit: undefined });
  return { name, dropdown: createDropdown("function", names, name, onChange, formatLabel) };
}

export function createZoomDropdown() {
  return createDropdown("zoom", Object.keys(ZOOM_MODES), zoomMode, (mode) => {
    zoomMode = mode;
    updateState({});
  });
}

/** Creates the scrollable container of a graph. @param {string} label */
export const createViewport = (label) =>
  html("div", { class: "viewport", tabindex: 0, role: "group", "aria-label": label });

/** @param {string} name */
export const createMissingFunctionNotice = (name) =>
  createNotice(`@${name} does not exist at this step.`);

/** @param {Version} version @param {number} index @param {string} prefix @param {string} diffClass */
function renderNodeLine(version, index, prefix, diffClass) {
  const row = getRow(version, index);
  const lineage = version.lineageIds[index];
  return html(
    "div",
    {
      class: `row ${diffClass} ${highlights.get(lineage)?.role ?? ""}`,
      title: row.text,
      click: createSelectListener({ lineage }),
    },
    span("text", span("number", prefix), renderIrTokens(row, lineage)),
  );
}

/** Returns the element for `block`, and its size in pixels.
 * @param {Version} version @param {Block} block @param {Map<number, string>} diffClasses
 * @param {NodeDecorations} decorations */
function renderNode(version, block, diffClasses, decorations) {
  const indices = Array.from(
    { length: block.end - block.start },
    (_, offset) => block.start + offset,
  );
  const omittedCount = indices.length > MAX_NODE_LINES ? indices.length - MAX_NODE_LINES + 2 : 0;
  indices.splice(-NODE_TAIL_LINES - omittedCount, omittedCount);
  const prefixes = indices.map((index) =>
    index === block.start ? "" : (decorations.getPrefix?.(index - block.start - 1) ?? ""),
  );
  const blockCount = renderBlockCount(block);
  const lengths = indices.map(
    (index, i) => prefixes[i].length + getRow(version, index).text.length,
  );
  lengths[0] += (blockCount?.textContent?.length ?? 0) + 1;
  const columnCount = Math.max(
    decorations.minColumns ?? MIN_NODE_COLUMNS,
    Math.min(MAX_NODE_COLUMNS, Math.max(...lengths)),
  );

  const [label, ...lines] = indices.map((index, i) =>
    renderNodeLine(version, index, prefixes[i], diffClasses.get(index) ?? ""),
  );
  if (omittedCount > 0) {
    const ellipsis = html("div", { class: "row comment" }, `⋯ ${formatCount(omittedCount)} more`);
    lines.splice(-NODE_TAIL_LINES, 0, ellipsis);
  }
  label.classList.add("block-label");
  label.append(blockCount ?? "");
  const above = decorations.renderAbove?.(columnCount);
  const below = decorations.renderBelow?.(columnCount);
  const lineCount = 1 + lines.length + (above?.lineCount ?? 0) + (below?.lineCount ?? 0);
  const className = `node ${block.count === UNREACHED ? "unreached" : ""} ${decorations.className ?? ""}`;
  return {
    element: html("div", { class: className }, label, above?.element, lines, below?.element),
    width: Math.ceil(columnCount * NODE_COLUMN_WIDTH) + NODE_HORIZONTAL_PADDING,
    height: lineCount * NODE_LINE_HEIGHT + NODE_VERTICAL_PADDING,
  };
}

/** @param {ReturnType<typeof computeLayout>["edges"][number]} edge @param {boolean} isConditional */
function renderEdge({ successorIndex, isBackEdge, path, arrowhead, labelPosition }, isConditional) {
  return svg(
    "g",
    { class: isBackEdge ? "edge back" : "edge" },
    svg("path", { d: path }),
    svg("path", { d: arrowhead, class: "arrowhead" }),
    isConditional && svg("text", labelPosition, successorIndex === 0 ? "T" : "F"),
  );
}

/** Renders the CFG of `func` into `viewport`, which must be attached to the document.
 * @param {HTMLElement} viewport @param {Version} version @param {Func} func
 * @param {Map<number, string>} diffClasses The CSS class of each changed line, by index.
 * @param {(blockIndex: number) => NodeDecorations} getDecorations */
export function renderGraph(viewport, version, func, diffClasses, getDecorations = () => ({})) {
  const { blocks } = func;
  if (blocks.length > MAX_GRAPH_BLOCKS) {
    const message = `This graph is too large to draw: @${func.name} has ${formatCount(blocks.length, "block")}, and the limit is ${MAX_GRAPH_BLOCKS}.`;
    setChildren(viewport, [createNotice(message)]);
    return;
  }
  const nodes = blocks.map((block, index) => ({
    ...renderNode(version, block, diffClasses, getDecorations(index)),
    successors: block.successors.map((successor) => blocks.indexOf(successor)),
  }));
  const { width, height, corners, edges, loopHeaders } = computeLayout(nodes);
  const maxCount = Math.max(2, ...blocks.map(({ count }) => count ?? 0));
  for (const [index, { element, width, height }] of nodes.entries()) {
    const hotness = Math.log1p(Math.max(0, blocks[index].count ?? 0)) / Math.log1p(maxCount);
    const { x, y } = corners[index];
    element.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px;--hotness:${hotness ** 2}`;
    element.classList.toggle("loop-header", loopHeaders.has(index));
  }
  const edgeElements = edges.map((edge) =>
    renderEdge(edge, nodes[edge.from].successors.length > 1),
  );
  const widthScale = (viewport.clientWidth - 16) / width;
  const heightScale = (viewport.clientHeight - 4) / height;
  const zoom = Math.min(1, ZOOM_MODES[zoomMode](widthScale, heightScale));
  const style = `width:${width}px;height:${height}px;zoom:${zoom};--stroke-width:${zoom ** -0.5}px`;
  const nodeElements = nodes.map(({ element }) => element);
  setChildren(viewport, [
    html(
      "div",
      { class: "drawing", style },
      svg("svg", { width, height }, edgeElements),
      nodeElements,
    ),
  ]);
}

/** @param {Element} viewport @param {Element} target */
function scrollToElement(viewport, target) {
  const outer = viewport.getBoundingClientRect();
  const inner = target.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    viewport.scrollBy(0, inner.top - outer.top - outer.height / 4);
  }
  if (inner.left < outer.left || inner.right > outer.right) {
    viewport.scrollBy(inner.left - outer.left - 24, 0);
  }
}

/** Calls `render`, and restores the scroll offsets of the viewports in `view` unless `hasNavigated`.
 * Then scrolls each viewport to its first match of `targetSelector`, if that is not empty.
 * @param {HTMLElement} view @param {boolean} hasNavigated @param {string} targetSelector @param {() => void} render */
export function renderPreservingScroll(view, hasNavigated, targetSelector, render) {
  const listViewports = () => [...view.querySelectorAll(".viewport")];
  const offsets = hasNavigated ? [] : listViewports().map((old) => [old.scrollLeft, old.scrollTop]);
  render();
  for (const [index, viewport] of listViewports().entries()) {
    const [left, top] = offsets[index] ?? [(viewport.scrollWidth - viewport.clientWidth) / 2, 0];
    viewport.scrollTo(left, top);
    const target = targetSelector && viewport.querySelector(targetSelector);
    if (target) scrollToElement(viewport, target);
  }
}

/** Returns a pane for the function `name`, and a callback that fills it once it is attached.
 * @param {string} title @param {Version} version @param {string} name
 * @param {DiffLine["sign"]} sign The side of the diff that `version` is. */
function createGraphPane(title, version, name, sign) {
  const func = getFunctions(version).find((func) => func.name === name);
  const viewport = createViewport(title);
  const changedLines = buildDiff(state.step).filter((line) => line.sign === sign);
  const diffClasses = new Map(changedLines.map(({ index }) => [index, SIGN_CLASSES[sign]]));
  const blockCount = func && span("comment", formatCount(func.blocks.length, "block"));
  const element = html(
    "div",
    { class: "pane" },
    html("h3", {}, span("", title), blockCount),
    viewport,
  );
  const render = () => {
    if (func) renderGraph(viewport, version, func, diffClasses);
    else setChildren(viewport, [createMissingFunctionNotice(name)]);
  };
  return { element, render };
}

/** @param {boolean} hasNavigated */
export function renderGraphView(hasNavigated) {
  const version = versions[state.step];
  const { name, dropdown } = chooseFunction(({ blocks }) => blocks.length <= MAX_GRAPH_BLOCKS);
  const title = state.step ? `After ${getShortPassName(state.step)}` : "As lowered";
  const panes = [createGraphPane(title, version, name, "+")];
  const before = getVersionBefore(state.step);
  if (before) panes.unshift(createGraphPane("Before", before, name, "−"));
  const toolbar = html(
    "div",
    { class: "toolbar" },
    dropdown,
    createZoomDropdown(),
    span("legend", span("swatch back"), "back edge"),
    data.counted_inputs && span("legend", span("swatch hotness"), "execution count"),
    version.change.counts && span("legend", span("swatch unreached"), "not covered by any input"),
  );
  const view = getElement("graph");
  renderPreservingScroll(
    view,
    hasNavigated,
    hasNavigated ? ".selected, .added, .removed" : "",
    () => {
      const paneElements = panes.map(({ element }) => element);
      setChildren(view, [toolbar, html("div", { class: "panes" }, paneElements)]);
      for (const { render } of panes) render();
    },
  );
}
