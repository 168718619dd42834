// A virtualised list of lines: only those near the viewport are in the DOM.
import { clamp, html, setChildren } from "./dom.js";

/** The height in pixels of `.line` in the style sheet. */
const LINE_HEIGHT = 20;

/** The number of lines that are rendered on each side of the centre of the viewport. */
const OVERSCAN_LINES = 200;

export class VirtualList {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.lineCount = 0;
    this.renderedCentre = 0;
    /** @type {(index: number) => HTMLElement} */
    this.renderLine = () => html("div");
    element.addEventListener("scroll", () => {
      const centre = this.findCentreIndex(element.scrollTop);
      if (Math.abs(centre - this.renderedCentre) > OVERSCAN_LINES / 2) this.renderAround(centre);
    });
  }

  /** Returns the index of the line at the centre of the viewport. @param {number} scrollTop */
  findCentreIndex(scrollTop) {
    return Math.round((scrollTop + this.element.clientHeight / 2) / LINE_HEIGHT);
  }

  /** Replaces the lines, and scrolls to `targetIndex` unless it is -1 or already visible.
   * @param {number} lineCount @param {(index: number) => HTMLElement} renderLine @param {number} targetIndex */
  setLines(lineCount, renderLine, targetIndex) {
    const { scrollTop, clientHeight } = this.element;
    const top = targetIndex * LINE_HEIGHT;
    const isVisible = top >= scrollTop && top + 2 * LINE_HEIGHT <= scrollTop + clientHeight;
    const preferredTop = targetIndex < 0 || isVisible ? scrollTop : top - clientHeight / 3;
    const newScrollTop = clamp(preferredTop, 0, lineCount * LINE_HEIGHT);
    this.lineCount = lineCount;
    this.renderLine = renderLine;
    this.renderAround(this.findCentreIndex(newScrollTop));
    this.element.scrollTop = newScrollTop;
  }

  /** @param {number} centre A line index. */
  renderAround(centre) {
    this.renderedCentre = centre;
    const start = Math.max(0, centre - OVERSCAN_LINES);
    const end = Math.min(this.lineCount, centre + OVERSCAN_LINES);
    const lines = Array.from({ length: end - start }, (_, offset) =>
      this.renderLine(start + offset),
    );
    const style = `padding: ${start * LINE_HEIGHT}px 0 ${(this.lineCount - end) * LINE_HEIGHT}px`;
    const { scrollTop, scrollLeft } = this.element;
    setChildren(this.element, [html("div", { class: "lines", style }, lines)]);
    this.element.scrollTo(scrollLeft, scrollTop);
  }
}
