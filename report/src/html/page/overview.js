// The page header: static and dynamic instruction counts, as totals and as a chart over the passes.
import { clamp, formatCount, getElement, html, setChildren, span, svg } from "./dom.js";
import { data, getShortPassName, versions } from "./history.js";
import { isSignificant, passGroups } from "./passes.js";
import { failingStep, state, updateState } from "./state.js";

/** @typedef {{className: string, title: string, getValue: (step: number) => number | undefined}} Series */

// Sizes in pixels.
const CHART_CHAR_WIDTH = 6;
const MIN_GRIDLINE_GAP = 12;
/** In narrower columns, only the current step has a marker. */
const MIN_MARKER_COLUMN_WIDTH = 9;

const MAX_READOUT_NAME_LENGTH = 24;

/** @type {Series[]} */
const ALL_SERIES = [
  { className: "size", title: "instructions", getValue: (step) => versions[step].change.size },
  {
    className: "executed",
    title: "executed",
    getValue: (step) => versions[step].change.counts?.executed ?? undefined,
  },
];
const availableSeries = ALL_SERIES.filter(({ getValue }) => getValue(0) !== undefined);

/** @param {Series} series */
function renderMetric({ className, title, getValue }) {
  const lastStep = data.steps.length - 1;
  const before = getValue(0) ?? 0;
  const after = getValue(lastStep);
  const placeholder = versions[lastStep].change.counts ? "limit exceeded" : "not counted";
  const percent = Math.round(((after ?? before) / Math.max(1, before) - 1) * 100);
  const caption = className === "executed" ? `${title} on ${data.counted_inputs}` : title;
  return html(
    "div",
    { class: `metric ${className}` },
    html("div", { class: "caption", title: caption }, caption),
    html(
      "strong",
      {},
      `${formatCount(before)} → ${after === undefined ? placeholder : formatCount(after)}`,
    ),
    before > 0 &&
      percent !== 0 &&
      span("percentage", `${percent < 0 ? "−" : "+"}${Math.abs(percent)}%`),
  );
}

export function renderMetrics() {
  const elements = availableSeries.map(renderMetric);
  if (data.oscillating_passes.length > 0) {
    const message = `No fixpoint: ${data.oscillating_passes.join(", ")} did not converge.`;
    elements.push(html("div", { class: "minus" }, message));
  }
  setChildren(getElement("metrics"), elements);
}

/** Returns the pass name and the value of each series at `step`. @param {number} step */
function formatReadout(step) {
  const values = availableSeries.flatMap(({ title, getValue }) => {
    const value = getValue(step);
    return value === undefined ? [] : `${formatCount(value)} ${title}`;
  });
  return `${getShortPassName(step).slice(0, MAX_READOUT_NAME_LENGTH)}: ${values.join(", ")}`;
}

/** Returns the value at `step` relative to the original program, or NaN if there is none.
 * @param {Series} series @param {number} step */
const computeRatio = ({ getValue }, step) =>
  (getValue(step) ?? Number.NaN) / Math.max(1, getValue(0) ?? 1);

/** The pass groups in the chart. Each significant step has a column, and so has each converged group. */
const chartBands = passGroups.flatMap((group) => {
  const steps = group.isConverged ? group.steps.slice(0, 1) : group.steps.filter(isSignificant);
  return steps.length > 0 ? { ...group, steps } : [];
});
const chartSteps = chartBands.flatMap(({ steps }) => steps);
const maxRatio = Math.max(
  1,
  ...availableSeries.flatMap((series) => chartSteps.map((step) => computeRatio(series, step) || 0)),
);

/** Returns the bounds of the plot area, and the mappings from steps and ratios to coordinates.
 * @param {number} width @param {number} height */
function createScale(width, height) {
  const left = 40;
  const top = 20;
  const bottom = height - 16;
  const columnWidth = Math.max(0, width - left) / chartSteps.length;
  const toX = (/** @type {number} */ step) =>
    left + (chartSteps.findLastIndex((other) => other <= step) + 0.5) * columnWidth;
  const toY = (/** @type {number} */ ratio) => bottom - (ratio / maxRatio) * (bottom - top);
  return { width, height, left, top: top - 5, bottom, columnWidth, toX, toY };
}

/** @typedef {ReturnType<typeof createScale>} Scale */

/** Renders the background of each band, with the longest label that fits. @param {Scale} scale */
function renderBands({ top, bottom, columnWidth, toX }) {
  return chartBands.flatMap(({ steps, shortTitle, title, isConverged }, index) => {
    const x = toX(steps[0]) - columnWidth / 2;
    const width = steps.length * columnWidth;
    let labels = shortTitle ? [title.toLowerCase(), shortTitle] : [];
    let className = index % 2 ? "band odd" : "band";
    if (isConverged) {
      labels = ["fixpoint", "fix"];
      className = "band converged";
    }
    const label = labels.find((text) => text.length * CHART_CHAR_WIDTH < width);
    return [
      svg("rect", { class: className, x, y: top, width, height: bottom - top }),
      label && svg("text", { x: x + width / 2, y: bottom + 13, "text-anchor": "middle" }, label),
    ];
  });
}

/** Renders gridlines at 0% and, if there is room, at 100% and the maximum. @param {Scale} scale */
function renderGridlines({ width, left, toY }) {
  const ratios = [0];
  if (toY(0) - toY(1) > MIN_GRIDLINE_GAP) ratios.push(1);
  if (toY(1) - toY(maxRatio) > MIN_GRIDLINE_GAP) ratios.push(maxRatio);
  return ratios.flatMap((ratio) => [
    svg("path", { class: "gridline", d: `M${left} ${toY(ratio)}H${width}` }),
    svg(
      "text",
      { x: left - 5, y: toY(ratio) + 3, "text-anchor": "end" },
      `${Math.round(ratio * 100)}%`,
    ),
  ]);
}

/** @param {Scale} scale @param {Series} series */
function renderCurve({ columnWidth, toX, toY }, series) {
  const points = chartSteps
    .map((step) => ({ step, x: toX(step), y: toY(computeRatio(series, step)) }))
    .filter(({ y }) => !Number.isNaN(y));
  const d = points.map(({ x, y }, index) => `${index ? "L" : "M"}${x} ${y}`).join("");
  const markers = points
    .filter(({ step }) => columnWidth > MIN_MARKER_COLUMN_WIDTH || step === state.step)
    .map(({ step, x, y }) => svg("circle", { cx: x, cy: y, r: step === state.step ? 4 : 2.2 }));
  return svg("g", { class: `curve ${series.className}` }, svg("path", { d }), markers);
}

export function renderChart() {
  const container = getElement("chart");
  const scale = createScale(container.clientWidth, container.clientHeight);
  const { width, height, top, bottom, columnWidth, toX } = scale;
  const renderHitArea = (/** @type {number} */ step) => {
    const bounds = { x: toX(step) - columnWidth / 2, y: 0, width: columnWidth, height };
    const tooltip = svg("title", {}, formatReadout(step));
    return svg(
      "rect",
      { ...bounds, class: "hit-area", click: () => updateState({ step }) },
      tooltip,
    );
  };
  /** @param {string} className @param {number} step */
  const renderVerticalLine = (className, step) =>
    svg("path", { class: className, d: `M${toX(step)} ${top}V${bottom}` });
  const readout = formatReadout(state.step);
  const halfWidth = Math.min(width, (readout.length + 1) * CHART_CHAR_WIDTH) / 2;
  const readoutX = clamp(toX(state.step), halfWidth, width - halfWidth);
  const chart = svg(
    "svg",
    { width, height, role: "img", "aria-label": "Size and executed instructions after each pass" },
    renderBands(scale),
    renderGridlines(scale),
    renderVerticalLine("cursor", state.step),
    failingStep !== undefined && renderVerticalLine("failure-marker", failingStep),
    availableSeries.map((series) => renderCurve(scale, series)),
    svg("text", { class: "readout", x: readoutX, y: 10, "text-anchor": "middle" }, readout),
    chartSteps.map(renderHitArea),
  );
  setChildren(container, [chart]);
}
