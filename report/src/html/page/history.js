// Reconstructs each version of the program from the edits, and tracks each line of IR across them.
//
// A *row* is a distinct line of IR, a *version* is a sequence of rows, and a *lineage* is the
// sequence of rows that one line becomes as passes rewrite it. `index` is a line's index in a version.
import { readPageData } from "./dom.js";
import { SourceText } from "./source.js";

/** @type {RunData} */
export const data = readPageData();
export const source = new SourceText(data.source);

/** `line` is the source line of the span from `start` to `end`, or 0 if the row has none. */
const rowTable = data.rows.map(([kind, text, [start, end], ...nameLists]) => {
  const [defs, uses, targets] = nameLists.map((ids) => ids.map((id) => data.names[id]));
  return { kind, text, start, end, line: source.findLineNumber(start, end), defs, uses, targets };
});

/** @typedef {typeof rowTable[number]} Row */
/** @typedef {{revisions: {step: number, row: Row}[], removedBy?: number}} Lineage */
/** @typedef {{step: number, change: Change, rowIds: Int32Array, lineageIds: Int32Array, previous?: Version}} Version */
/** @typedef {{name: string, start: number, end: number, successors: Block[], predecessors: Block[], count?: number}} Block */
/** @typedef {{name: string, start: number, end: number, blocks: Block[], traceIndex: number | null}} Func */

/** The count of a block that no input reached. */
export const UNREACHED = -1;

/** @type {Lineage[]} */
export const lineages = [];

/** @param {Version} version @param {number} index */
export const getRow = (version, index) => rowTable[version.rowIds[index]];

/** Returns `name` without its quotes and the numeric suffix that passes add. @param {string} name */
export const getBaseName = (name) => name.replace(/^`(.*)`$/, "$1").replace(/\.\d+$/, "");

/** Keys that match a removed row with the added row that replaces it, most specific first. The empty
 * key matches nothing.
 * @type {((row: Row) => string)[]} */
const MATCH_KEYS = [
  (row) => `${row.start} ${row.end} ${row.text}`,
  (row) => {
    if (row.kind !== "i") return row.kind + row.targets[0];
    return row.line ? `${row.start} ${row.end} ${getBaseName(row.defs[0] ?? "")}` : "";
  },
  (row) => (row.line ? `${row.start} ${row.end} ${row.defs.length}` : ""),
];

/** @param {Lineage} lineage */
const getLatestRow = ({ revisions }) => revisions[revisions.length - 1].row;

/** Assigns to each added line of `version` the lineage of a matching removed line, or a new one.
 * @param {Version} version @param {number[]} addedIndices @param {number[]} removedLineageIds */
function assignLineages(version, addedIndices, removedLineageIds) {
  const unmatchedIds = new Set(removedLineageIds);
  const unmatchedIndices = new Set(addedIndices);
  for (const getKey of MATCH_KEYS) {
    if (unmatchedIds.size === 0 || unmatchedIndices.size === 0) break;
    const candidates = Map.groupBy([...unmatchedIds].reverse(), (id) =>
      getKey(getLatestRow(lineages[id])),
    );
    candidates.delete("");
    for (const index of unmatchedIndices) {
      const id = candidates.get(getKey(getRow(version, index)))?.pop();
      if (id === undefined) continue;
      version.lineageIds[index] = id;
      unmatchedIds.delete(id);
      unmatchedIndices.delete(index);
    }
  }
  for (const id of unmatchedIds) lineages[id].removedBy = version.step;
  for (const index of unmatchedIndices) {
    version.lineageIds[index] = lineages.length;
    lineages.push({ revisions: [] });
  }
  for (const index of addedIndices) {
    const { revisions } = lineages[version.lineageIds[index]];
    revisions.push({ step: version.step, row: getRow(version, index) });
  }
}

/** Returns the version that results from applying the edits of `change` to `previous`.
 * @param {number} step @param {Change} change @param {Version} [previous] @returns {Version} */
function applyChange(step, change, previous) {
  const old = previous ?? { rowIds: new Int32Array(), lineageIds: new Int32Array() };
  if (change.is_omitted) return { ...old, step, change, previous };
  let length = old.rowIds.length;
  for (const [, removeCount, addedRowIds] of change.edits)
    length += addedRowIds.length - removeCount;
  const rowIds = new Int32Array(length);
  const lineageIds = new Int32Array(length);
  const addedIndices = [];
  const removedLineageIds = [];
  let oldIndex = 0;
  let newIndex = 0;
  const copyLines = (/** @type {number} */ count) => {
    rowIds.set(old.rowIds.subarray(oldIndex, oldIndex + count), newIndex);
    lineageIds.set(old.lineageIds.subarray(oldIndex, oldIndex + count), newIndex);
    oldIndex += count;
    newIndex += count;
  };
  for (const [keepCount, removeCount, addedRowIds] of change.edits) {
    copyLines(keepCount);
    for (let i = 0; i < removeCount; i++) removedLineageIds.push(old.lineageIds[oldIndex++]);
    for (const rowId of addedRowIds) {
      addedIndices.push(newIndex);
      rowIds[newIndex++] = rowId;
    }
  }
  copyLines(length - newIndex);
  const version = { step, change, previous, rowIds, lineageIds };
  assignLineages(version, addedIndices, removedLineageIds);
  return version;
}

/** The program after each step. @type {Version[]} */
export const versions = [];
for (const [step, { change }] of data.steps.entries()) {
  versions.push(change ? applyChange(step, change, versions.at(-1)) : versions[step - 1]);
}

/** Returns the version before `step`, if the step changed the program. @param {number} step */
export const getVersionBefore = (step) =>
  data.steps[step].change ? versions[step].previous : undefined;

/** Sets the successors and predecessors of `blocks`, which are those of one function.
 * @param {Version} version @param {Block[]} blocks */
function linkBlocks(version, blocks) {
  const blocksByName = new Map(blocks.map((block) => [block.name, block]));
  for (const block of blocks) {
    const terminator = getRow(version, block.end - 1);
    block.successors = terminator.targets.flatMap((name) => blocksByName.get(name) ?? []);
    for (const successor of block.successors) successor.predecessors.push(block);
  }
}

/** @param {Version} version */
function buildFunctions(version) {
  /** @type {Func[]} */
  const funcs = [];
  const blockCounts = (version.change.counts?.blocks ?? []).values();
  for (let start = 0; start < version.rowIds.length; start++) {
    const { kind, targets } = getRow(version, start);
    const name = targets[0];
    const end = start + 1;
    const func = funcs[funcs.length - 1];
    if (kind === "f") {
      const traceIndex = version.change.trace_indices[funcs.length] ?? null;
      funcs.push({ name, start, end, blocks: [], traceIndex });
    } else if (kind === "b") {
      const count = blockCounts.next().value;
      func.blocks.push({ name, start, end, successors: [], predecessors: [], count });
    } else if (kind === "i") {
      func.end = end;
      func.blocks[func.blocks.length - 1].end = end;
    }
  }
  for (const { blocks } of funcs) linkBlocks(version, blocks);
  return funcs;
}

/** @type {WeakMap<Version, Func[]>} */
const functionCache = new WeakMap();

/** Returns the functions of `version`. A function or block covers the indices `start..end`.
 * @param {Version} version */
export function getFunctions(version) {
  const funcs = functionCache.get(version) ?? buildFunctions(version);
  functionCache.set(version, funcs);
  return funcs;
}

/** @param {Version} version @param {number} index */
export const findEnclosingFunction = (version, index) =>
  getFunctions(version).findLast(({ start }) => start <= index);

/** @typedef {{sign: "" | "+" | "−", version: Version, index: number}} DiffLine */

/** Returns the diff of `step`, with the whole program as context. @param {number} step */
export function buildDiff(step) {
  const version = versions[step];
  const previous = getVersionBefore(step);
  /** @type {DiffLine[]} */
  const lines = [];
  let oldIndex = 0;
  let newIndex = 0;
  if (previous) {
    for (const [keepCount, removeCount, addedRowIds] of version.change.edits) {
      for (let i = 0; i < keepCount; i++) lines.push({ sign: "", version, index: newIndex++ });
      oldIndex += keepCount;
      for (let i = 0; i < removeCount; i++) {
        lines.push({ sign: "−", version: previous, index: oldIndex++ });
      }
      for (const _ of addedRowIds) lines.push({ sign: "+", version, index: newIndex++ });
    }
  }
  while (newIndex < version.rowIds.length) lines.push({ sign: "", version, index: newIndex++ });
  return lines;
}

/** @param {Version} version */
export const listRows = (version) => Array.from(version.rowIds, (id) => rowTable[id]);

/** @param {number} step */
export const getPassName = (step) => data.steps[step].pass || "as lowered";

/** Returns the pass name without the directories of the paths in a command. @param {number} step */
export const getShortPassName = (step) =>
  getPassName(step).replace(/(?<=^|\s)[\w.~/-]*\/(?=[\w-]+\.\w+(\s|$))/g, "");
