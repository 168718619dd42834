// The line table of the source, and its syntax highlighting.
import { span } from "./dom.js";

const KEYWORD_PATTERN =
  /^(if|then|else|end|fi|while|do|od|done|for|fun|return|print|skip|assert|assume|break|continue|const|br|jmp|ret|call|goto|ssa|implicit|global|var|let|in|true|false|null)$/;

/** Captures a comment, a literal or an identifier. */
const SOURCE_TOKEN_PATTERN =
  /(\/\/.*|#.*)|("(?:[^"\\]|\\.)*"|\d[\w.]*)|([@.]?[\p{L}_%][\p{L}\p{N}_.]*)|\s+|./gsu;

/** Longer lines are truncated. */
export const MAX_LINE_LENGTH = 2000;

/** @param {string} token */
export const isKeyword = (token) => KEYWORD_PATTERN.test(token);

/** Returns the CSS class of a match of `SOURCE_TOKEN_PATTERN`. @param {RegExpExecArray} match */
function classifySourceToken([, comment, literal, identifier]) {
  if (comment) return "comment";
  if (literal) return "literal";
  if (!identifier) return "";
  if (isKeyword(identifier)) return "keyword";
  if (identifier[0] === "@") return "callee";
  return identifier[0] === "." ? "label" : "name";
}

export class SourceText {
  /** @param {string} text */
  constructor(text) {
    this.lines = text.replace(/\n$/, "").split("\n");
    /** @type {number[]} */
    this.lineOffsets = [];
    let offset = 0;
    for (const line of this.lines) {
      this.lineOffsets.push(offset);
      offset += line.length + 1;
    }
  }

  /** Returns the one-based line on which a span starts, or 0 for the null span.
   * @param {number} start @param {number} end */
  findLineNumber(start, end) {
    let low = 0;
    let high = end > 0 ? this.lineOffsets.length : 0;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.lineOffsets[middle] <= start) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Renders the tokens of `line`, and highlights those that start inside `highlightedSpans`.
   * @param {number} line @param {{start: number, end: number}[]} highlightedSpans */
  renderTokens(line, highlightedSpans) {
    const text = this.lines[line - 1];
    const visibleText = text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH)}…` : text;
    return [...visibleText.matchAll(SOURCE_TOKEN_PATTERN)].map((match) => {
      const offset = this.lineOffsets[line - 1] + match.index;
      let className = classifySourceToken(match);
      if (highlightedSpans.some(({ start, end }) => start <= offset && offset < end)) {
        className += " highlight";
      }
      return className ? span(className, match[0]) : match[0];
    });
  }
}
