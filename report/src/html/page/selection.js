// Computes the highlights of a selection: its lines, their reaching definitions, and their uses.
import {
  findEnclosingFunction,
  getBaseName,
  getRow,
  getVersionBefore,
  versions,
} from "./history.js";

/** @import { Block, Func, Row, Version } from "./history.js" */
/** @typedef {{line?: number, lineage?: number, variable?: string}} Selection A source line or a line of IR, optionally narrowed to one variable. */
/** @typedef {{role: "selected" | "def" | "use", row: Row, variables: Set<string>}} Highlight */
/** @typedef {(role: Highlight["role"], indices: Iterable<number>, variable?: string) => void} AddHighlights */

/** Maximum number of instructions whose def-use chains are followed. Each takes a search of its
 * function, and one source line can have thousands. */
const MAX_FOLLOWED_INSTRUCTIONS = 40;

/** Returns the indices of the definitions of `variable` that reach `useIndex`, by a backward search
 * of the CFG.
 * @param {Version} version @param {Func} func @param {number} useIndex @param {string} variable */
function findReachingDefinitions(version, func, useIndex, variable) {
  /** @type {Set<number>} */
  const definitions = new Set();
  const visited = new Set();
  const worklist = [{ block: findEnclosingBlock(func, useIndex), end: useIndex }];
  const isDefinition = (/** @type {number} */ index) =>
    getRow(version, index).defs.includes(variable);
  for (const { block, end } of worklist) {
    let index = end - 1;
    while (index >= block.start && !isDefinition(index)) index--;
    if (index >= block.start) {
      definitions.add(index);
      continue;
    }
    if (block === func.blocks[0] && isDefinition(func.start)) definitions.add(func.start);
    for (const predecessor of block.predecessors) {
      if (visited.has(predecessor)) continue;
      visited.add(predecessor);
      worklist.push({ block: predecessor, end: predecessor.end });
    }
  }
  return definitions;
}

/** Returns the indices of the uses that the definition of `variable` at `defIndex` reaches, by a
 * forward search of the CFG.
 * @param {Version} version @param {Func} func @param {number} defIndex @param {string} variable */
function findReachedUses(version, func, defIndex, variable) {
  /** @type {Set<number>} */
  const useIndices = new Set();
  const visited = new Set();
  const worklist = [{ block: findEnclosingBlock(func, defIndex), start: defIndex + 1 }];
  for (const { block, start } of worklist) {
    let isKilled = false;
    for (let index = start; index < block.end && !isKilled; index++) {
      const { uses, defs } = getRow(version, index);
      if (uses.includes(variable)) useIndices.add(index);
      isKilled = defs.includes(variable);
    }
    if (isKilled) continue;
    for (const successor of block.successors) {
      if (visited.has(successor)) continue;
      visited.add(successor);
      worklist.push({ block: successor, start: successor.start });
    }
  }
  return useIndices;
}

/** Returns the block that contains `index`, or the entry block for the function header.
 * @param {Func} func @param {number} index @returns {Block} */
const findEnclosingBlock = (func, index) =>
  func.blocks.findLast(({ start }) => start <= index) ?? func.blocks[0];

/** Returns the variables of `row` that match `variable`, or all if it is undefined. Passes renumber
 * variables, so the base name is compared if there is no exact match.
 * @param {Row} row @param {string} [variable] */
function findMatchingVariables({ defs, uses }, variable) {
  const candidates = [...defs, ...uses];
  if (variable === undefined) return candidates;
  if (candidates.includes(variable)) return [variable];
  return candidates.filter((candidate) => getBaseName(candidate) === getBaseName(variable));
}

/** @param {Version} version @param {Selection} selection */
function findSelectedIndices(version, { line, lineage }) {
  if (lineage !== undefined) {
    const index = version.lineageIds.indexOf(lineage);
    return index < 0 ? [] : [index];
  }
  if (!line) return [];
  return [...version.rowIds.keys()].filter((index) => getRow(version, index).line === line);
}

/** Highlights the use-def and def-use chains of the line at `index`.
 * @param {Version} version @param {number} index @param {string | undefined} variable
 * @param {AddHighlights} addHighlights */
function highlightChains(version, index, variable, addHighlights) {
  const func = findEnclosingFunction(version, index);
  if (!func) return;
  const row = getRow(version, index);
  const selectedVariables = new Set(findMatchingVariables(row, variable));
  for (const used of row.uses) {
    if (!selectedVariables.has(used)) continue;
    const definitions = findReachingDefinitions(version, func, index, used);
    addHighlights("def", definitions, used);
    if (variable === undefined) continue;
    addHighlights("selected", [index], used);
    for (const defIndex of [...definitions].slice(0, MAX_FOLLOWED_INSTRUCTIONS)) {
      addHighlights("use", findReachedUses(version, func, defIndex, used), used);
    }
  }
  for (const defined of row.defs) {
    if (!selectedVariables.has(defined)) continue;
    addHighlights("use", findReachedUses(version, func, index, defined), defined);
    addHighlights("selected", [index], defined);
  }
}

/** Returns the highlights of `selection` after `step`, keyed by lineage id. If the step removed the
 * selected lines, their chains are computed in the step's input.
 * @param {number} step @param {Selection} selection */
export function computeHighlights(step, selection) {
  /** @type {Map<number, Highlight>} */
  const highlights = new Map();
  const before = getVersionBefore(step);
  const isAbsent = findSelectedIndices(versions[step], selection).length === 0;
  const version = before && isAbsent ? before : versions[step];
  /** @type {AddHighlights} */
  const addHighlights = (role, indices, variable) => {
    for (const index of indices) {
      const id = version.lineageIds[index];
      const highlight = highlights.get(id) ?? {
        role,
        row: getRow(version, index),
        variables: new Set(),
      };
      if (variable !== undefined) highlight.variables.add(variable);
      highlights.set(id, highlight);
    }
  };
  let indices = findSelectedIndices(version, selection);
  if (selection.variable !== undefined) {
    const matchingIndices = indices.filter(
      (index) => findMatchingVariables(getRow(version, index), selection.variable).length > 0,
    );
    if (matchingIndices.length > 0) indices = matchingIndices;
  }
  addHighlights("selected", indices);
  for (const index of indices.slice(0, MAX_FOLLOWED_INSTRUCTIONS)) {
    highlightChains(version, index, selection.variable, addHighlights);
  }
  return highlights;
}
