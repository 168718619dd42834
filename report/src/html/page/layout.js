// Layered drawing of a control-flow graph (Sugiyama, Tagawa and Toda, 1981).
//
// All edges point down except back edges, which are routed up the left side of their loop. The exits
// of a loop are below its whole body, so the drawing has the order of the source. An edge has a
// dummy vertex of width 0 in each layer that it crosses. Nodes are identified by their index.

/** @typedef {{width: number, height: number, successors: number[]}} GraphNode */
/** @typedef {{x: number, width: number, layer: number, order: number, neighbours: Vertex[]}} Vertex A node or a dummy vertex. `x` is its centre, and `order` its sort key in the layer. */
/** @typedef {{from: number, to: number, successorIndex: number, isBackEdge: boolean, dummies: Vertex[], startX: number, endX: number}} Edge */

// Distances in pixels.
const LAYER_GAP = 34;
const NODE_GAP = 22;
const EDGE_GAP = 14;
const GRAPH_PADDING = 24;
const MAX_PORT_SPACING = 44;
const CORNER_RADIUS = 8;

const BARYCENTRE_SWEEP_COUNT = 24;
/** The weight of a vertex's own coordinate in its barycentre, where each neighbour has weight 1. */
const BARYCENTRE_SELF_WEIGHT = 1 / 8;

/** Runs a depth-first search from each unvisited node, and returns discovery and finish times.
 * @param {number} nodeCount @param {(node: number) => number[]} getSuccessors */
function searchDepthFirst(nodeCount, getSuccessors) {
  const discovered = new Array(nodeCount).fill(-1);
  const finished = new Array(nodeCount).fill(-1);
  let time = 0;
  const visitNode = (/** @type {number} */ node) => {
    discovered[node] = time++;
    for (const successor of getSuccessors(node))
      if (discovered[successor] < 0) visitNode(successor);
    finished[node] = time++;
  };
  for (let node = 0; node < nodeCount; node++) if (discovered[node] < 0) visitNode(node);
  return { discovered, finished };
}

/** Returns the body of each loop, keyed by header: the header's descendants in the depth-first tree
 * that reach one of its back edges.
 * @param {Edge[]} edges @param {(ancestor: number, node: number) => boolean} isAncestor */
function findLoops(edges, isAncestor) {
  const incomingEdges = Map.groupBy(edges, ({ to }) => to);
  const backEdges = edges.filter(({ isBackEdge }) => isBackEdge);
  /** @type {Map<number, Set<number>>} */
  const loops = new Map();
  for (const [header, latchEdges] of Map.groupBy(backEdges, ({ to }) => to)) {
    const body = new Set([header, ...latchEdges.map(({ from }) => from)]);
    for (const node of body) {
      if (node === header) continue;
      for (const { from } of incomingEdges.get(node) ?? [])
        if (isAncestor(header, from)) body.add(from);
    }
    loops.set(header, body);
  }
  return loops;
}

/** Longest-path layering. Each node is below its predecessors and, where possible, below the loops
 * that it is an exit of.
 * @param {number[]} topologicalOrder @param {Edge[]} edges @param {Map<number, Set<number>>} loops
 * @returns {number[]} */
function assignLayers(topologicalOrder, edges, loops) {
  const forwardEdges = edges.filter(({ isBackEdge }) => !isBackEdge);
  const incomingEdges = Map.groupBy(forwardEdges, ({ to }) => to);
  const layers = new Array(topologicalOrder.length).fill(-1);
  for (const node of topologicalOrder) {
    const nodesAbove = (incomingEdges.get(node) ?? []).flatMap(({ from }) => {
      const exitedLoops = [...loops.values()].filter((body) => body.has(from) && !body.has(node));
      return [from, ...exitedLoops.flatMap((body) => [...body])];
    });
    layers[node] = nodesAbove.reduce((max, other) => Math.max(max, layers[other]), -1) + 1;
  }
  return layers;
}

/** Moves the `vertices` of a layer as close to their targets as their order and widths allow. This is
 * isotonic regression, by the pool-adjacent-violators algorithm.
 * @param {Vertex[]} vertices @param {(vertex: Vertex) => number} getTargetX */
function packLayer(vertices, getTargetX) {
  const offsets = [0];
  for (let index = 1; index < vertices.length; index++) {
    const leftWidth = vertices[index - 1].width;
    const { width } = vertices[index];
    offsets.push(
      offsets[index - 1] + (leftWidth + width) / 2 + (leftWidth && width ? NODE_GAP : EDGE_GAP),
    );
  }
  /** @type {{sum: number, count: number}[]} */
  const pools = [];
  for (const [index, vertex] of vertices.entries()) {
    const pool = { sum: getTargetX(vertex) - offsets[index], count: 1 };
    let previous = pools.at(-1);
    while (previous && previous.sum / previous.count > pool.sum / pool.count) {
      pool.sum += previous.sum;
      pool.count += previous.count;
      pools.pop();
      previous = pools.at(-1);
    }
    pools.push(pool);
  }
  const means = pools.flatMap(({ sum, count }) => new Array(count).fill(sum / count));
  for (const [index, vertex] of vertices.entries()) vertex.x = means[index] + offsets[index];
}

/** @param {Vertex} vertex */
function computeBarycentre({ x, neighbours }) {
  const sum = neighbours.reduce((sum, neighbour) => sum + neighbour.x, x * BARYCENTRE_SELF_WEIGHT);
  return sum / (neighbours.length + BARYCENTRE_SELF_WEIGHT);
}

/** Aligns the `dummies` of one edge vertically, if their neighbours in `layers` leave space.
 * @param {Vertex[]} dummies @param {Vertex[][]} layers */
function straightenEdge(dummies, layers) {
  let minX = Number.NEGATIVE_INFINITY;
  let maxX = Number.POSITIVE_INFINITY;
  for (const dummy of dummies) {
    const layer = layers[dummy.layer];
    const index = layer.indexOf(dummy);
    const left = layer[index - 1];
    const right = layer[index + 1];
    if (left) minX = Math.max(minX, left.x + left.width / 2 + EDGE_GAP);
    if (right) maxX = Math.min(maxX, right.x - right.width / 2 - EDGE_GAP);
  }
  // The tolerance absorbs rounding errors.
  if (dummies.length === 0 || minX > maxX + 0.01) return;
  const x = Math.max(minX, Math.min(maxX, dummies[0].x));
  for (const dummy of dummies) dummy.x = x;
}

/** Assigns x coordinates by the barycentre heuristic. @param {Vertex[][]} layers @param {Edge[]} edges */
function assignCoordinates(layers, edges) {
  for (let sweep = 0; sweep < BARYCENTRE_SWEEP_COUNT; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers)
      packLayer(layer, computeBarycentre);
  }
  for (const { dummies } of [...edges, ...edges.toReversed()]) straightenEdge(dummies, layers);
}

/** Creates the dummy vertices of `edge` with the sort key `order`, and links them as neighbours.
 * @param {Edge} edge @param {Vertex[]} vertices @param {number} order */
function insertDummies(edge, vertices, order) {
  const from = vertices[edge.from];
  const to = vertices[edge.to];
  const firstLayer = edge.isBackEdge ? to.layer : from.layer + 1;
  const lastLayer = edge.isBackEdge ? from.layer : to.layer - 1;
  for (let layer = firstLayer; layer <= lastLayer; layer++) {
    edge.dummies.push({ x: 0, width: 0, layer, order, neighbours: [] });
  }
  const path = edge.isBackEdge ? edge.dummies : [from, ...edge.dummies, to];
  for (let index = 1; index < path.length; index++) {
    const upper = path[index - 1];
    const lower = path[index];
    // A node contributes to the barycentre of a dummy vertex, but not the reverse.
    if (lower.width || !upper.width) upper.neighbours.push(lower);
    if (upper.width || !lower.width) lower.neighbours.push(upper);
  }
}

/** Classifies the edges, and assigns each vertex its layer and order. @param {GraphNode[]} nodes */
function buildLayeredGraph(nodes) {
  const tree = searchDepthFirst(nodes.length, (node) => nodes[node].successors);
  const isAncestor = (/** @type {number} */ a, /** @type {number} */ b) =>
    tree.discovered[a] <= tree.discovered[b] && tree.finished[b] <= tree.finished[a];
  /** @type {Edge[]} */
  const edges = nodes.flatMap(({ successors }, from) =>
    successors.map((to, successorIndex) => {
      const isBackEdge = isAncestor(to, from);
      return { from, to, successorIndex, isBackEdge, dummies: [], startX: 0, endX: 0 };
    }),
  );
  const loops = findLoops(edges, isAncestor);
  const loopDepths = nodes.map(
    (_, node) => [...loops.values()].filter((body) => body.has(node)).length,
  );
  // Sorted by decreasing loop depth, so loop exits are last.
  const forwardSuccessors = nodes.map(({ successors }, node) =>
    successors.filter((to) => !isAncestor(to, node)).sort((a, b) => loopDepths[b] - loopDepths[a]),
  );
  // Visiting exits first puts them after the loop body in reverse postorder.
  const exitsFirst = searchDepthFirst(nodes.length, (node) => forwardSuccessors[node].toReversed());
  const reversePostorder = [...nodes.keys()].sort(
    (a, b) => exitsFirst.finished[b] - exitsFirst.finished[a],
  );
  const layers = assignLayers(reversePostorder, edges, loops);

  // Visiting exits last puts them on the right of their layer.
  const { discovered, finished } = searchDepthFirst(
    nodes.length,
    (node) => forwardSuccessors[node],
  );
  /** @type {Vertex[]} */
  const vertices = nodes.map(({ width }, node) => {
    return { x: 0, width, layer: layers[node], order: discovered[node], neighbours: [] };
  });
  const computeEdgeOrder = (/** @type {Edge} */ { from, to, isBackEdge }) => {
    // A back edge is left of its header, and the one with the lowest latch is outermost.
    if (isBackEdge) return discovered[to] - 0.5 - layers[from] / 1e4;
    return forwardSuccessors[from][0] === to ? discovered[from] + 0.25 : finished[from] - 0.25;
  };
  for (const edge of edges) insertDummies(edge, vertices, computeEdgeOrder(edge));
  return { vertices, edges, loopHeaders: new Set(loops.keys()) };
}

/** Returns the top-left corner of each node and the SVG path of each edge. Node 0 is the entry.
 * @param {GraphNode[]} nodes */
export function computeLayout(nodes) {
  const { vertices, edges, loopHeaders } = buildLayeredGraph(nodes);
  const allVertices = [...vertices, ...edges.flatMap(({ dummies }) => dummies)];
  const layers = [...Map.groupBy(allVertices, ({ layer }) => layer)]
    .sort(([a], [b]) => a - b)
    .map(([, layer]) => layer.sort((a, b) => a.order - b.order));
  assignCoordinates(layers, edges);
  const minX = allVertices.reduce(
    (min, { x, width }) => Math.min(min, x - width / 2),
    Number.POSITIVE_INFINITY,
  );
  for (const vertex of allVertices) vertex.x = Math.round(vertex.x - minX + GRAPH_PADDING);
  assignPorts(edges, vertices);

  const layerHeights = layers.map(() => 0);
  for (const [node, { layer }] of vertices.entries()) {
    layerHeights[layer] = Math.max(layerHeights[layer], nodes[node].height);
  }
  const layerTops = [GRAPH_PADDING];
  for (const [layer, height] of layerHeights.entries())
    layerTops.push(layerTops[layer] + height + LAYER_GAP);
  return {
    width:
      allVertices.reduce((max, { x, width }) => Math.max(max, x + width / 2), 0) + GRAPH_PADDING,
    height: layerTops[layers.length],
    corners: vertices.map(({ x, width, layer }) => ({ x: x - width / 2, y: layerTops[layer] })),
    loopHeaders,
    edges: edges.map((edge) => ({
      ...edge,
      ...routeEdge(edge, vertices, nodes[edge.from].height, layerTops),
    })),
  };
}

/** Sets `startX` and `endX` of each edge. The ports on one side of a node are ordered by the x
 * coordinate of the adjacent vertex. The back edges of a loop share one port at its header.
 * @param {Edge[]} edges @param {Vertex[]} vertices */
function assignPorts(edges, vertices) {
  /** @param {Vertex} vertex @param {Edge[][]} bundles The edges of each port.
   * @param {"startX" | "endX"} field @param {(edge: Edge) => Vertex} getAdjacent */
  const distributePorts = (vertex, bundles, field, getAdjacent) => {
    const spacing = Math.min(MAX_PORT_SPACING, vertex.width / (bundles.length + 1));
    bundles.sort(([a], [b]) => getAdjacent(a).x - getAdjacent(b).x);
    for (const [index, bundle] of bundles.entries()) {
      for (const edge of bundle)
        edge[field] = vertex.x + spacing * (index - (bundles.length - 1) / 2);
    }
  };
  const getSecondVertex = (/** @type {Edge} */ { dummies, isBackEdge, to }) =>
    dummies.at(isBackEdge ? -1 : 0) ?? vertices[to];
  const getPenultimateVertex = (/** @type {Edge} */ { dummies, isBackEdge, from }) =>
    dummies.at(isBackEdge ? 0 : -1) ?? vertices[from];
  for (const [node, outgoing] of Map.groupBy(edges, ({ from }) => from)) {
    const bundles = outgoing.map((edge) => [edge]);
    distributePorts(vertices[node], bundles, "startX", getSecondVertex);
  }
  for (const [node, incoming] of Map.groupBy(edges, ({ to }) => to)) {
    const bundles = [...Map.groupBy(incoming, (edge) => edge.isBackEdge || edge).values()];
    distributePorts(vertices[node], bundles, "endX", getPenultimateVertex);
  }
}

/** Builds the `d` attribute of an SVG path. */
class PathBuilder {
  /** @param {number} x @param {number} y */
  constructor(x, y) {
    this.x = x;
    this.commands = `M${x} ${y}`;
  }

  /** @param {number} y */
  addVerticalLine(y) {
    this.commands += `V${y}`;
  }

  /** Adds an S-curve to (`x`, `y`) whose control points are at `viaY`.
   * @param {number} x @param {number} y @param {number} viaY */
  addCurve(x, y, viaY) {
    this.commands += `C${this.x} ${viaY} ${x} ${viaY} ${x} ${y}`;
    this.x = x;
  }

  /** Adds a U-turn to (`x`, `y`) whose horizontal segment is at `viaY`.
   * @param {number} x @param {number} y @param {number} viaY */
  addUTurn(x, y, viaY) {
    const dx = CORNER_RADIUS * Math.sign(x - this.x);
    const dy = CORNER_RADIUS * Math.sign(viaY - y);
    this.commands += `V${viaY - dy}Q${this.x} ${viaY} ${this.x + dx} ${viaY}`;
    this.commands += `H${x - dx}Q${x} ${viaY} ${x} ${viaY - dy}V${y}`;
    this.x = x;
  }
}

/** Returns the path, arrowhead and label position of `edge`. It is vertical within a layer, and
 * curved between layers.
 * @param {Edge} edge @param {Vertex[]} vertices @param {number} sourceHeight @param {number[]} layerTops */
function routeEdge(edge, vertices, sourceHeight, layerTops) {
  const { startX, endX, dummies, isBackEdge } = edge;
  const sourceLayer = vertices[edge.from].layer;
  const startY = layerTops[sourceLayer] + sourceHeight;
  const endY = layerTops[vertices[edge.to].layer];
  const getLayerBottom = (/** @type {number} */ layer) => layerTops[layer + 1] - LAYER_GAP;
  const path = new PathBuilder(startX, startY);
  path.addVerticalLine(getLayerBottom(sourceLayer));
  if (isBackEdge) {
    for (const { x, layer } of dummies.toReversed()) {
      const bottom = getLayerBottom(layer);
      if (layer === sourceLayer) path.addUTurn(x, bottom, bottom + 16);
      else path.addCurve(x, bottom, bottom + LAYER_GAP / 2);
      path.addVerticalLine(layerTops[layer]);
    }
    path.addUTurn(endX, endY - 6, endY - 17);
  } else {
    for (const { x, layer } of dummies) {
      path.addCurve(x, layerTops[layer], layerTops[layer] - LAYER_GAP / 2);
      path.addVerticalLine(getLayerBottom(layer));
    }
    path.addCurve(endX, endY - 6, endY - LAYER_GAP / 2 - 3);
  }
  // The label is on the side opposite to the edge's first turn.
  const turnsLeft = (dummies.at(isBackEdge ? -1 : 0)?.x ?? endX) < startX;
  return {
    path: path.commands,
    arrowhead: `M${endX - 4} ${endY - 7}h8l-4 7z`,
    labelPosition: { x: startX + (turnsLeft ? 7 : -7), y: startY + 11 },
  };
}
