import dagre from "@dagrejs/dagre";
import type { Schema } from "../api/client";

export type Point = { x: number; y: number };

/** Locks and calls that arrows connect, and where to draw each. */
export type Subgraph = {
  id: string;
  deadlocked: boolean;
  width: number;
  height: number;
  nodes: (Schema["GraphNode"] & Point & { width: number; height: number })[];
  edges: (Schema["GraphEdge"] & { points: Point[]; label: Point })[];
};

/** Lays out each subgraph by itself and in a fixed order, so that a change in one moves no other. */
export function subgraphsOf({ nodes, edges }: Schema["Graph"], vertical: boolean): Subgraph[] {
  const whole = new dagre.graphlib.Graph();
  for (const edge of edges) whole.setEdge(edge.from, edge.to);
  const subgraphs = dagre.graphlib.alg.components(whole).map((ids) => {
    const within = new Set(ids);
    const own = nodes.filter((node) => within.has(node.id)).sort((a, b) => Number(!a.lock) - Number(!b.lock) || a.id.localeCompare(b.id));
    return layOut(
      own,
      edges.filter((edge) => within.has(edge.from)),
      vertical,
    );
  });
  return subgraphs.sort((a, b) => a.id.localeCompare(b.id));
}

function layOut(nodes: Schema["GraphNode"][], edges: Schema["GraphEdge"][], vertical: boolean): Subgraph {
  const graph = new dagre.graphlib.Graph().setGraph({
    rankdir: vertical ? "TB" : "LR",
    nodesep: 12,
    edgesep: 22,
    ranksep: 36,
    marginx: 2,
    marginy: 2,
  });
  const isBackward = backwardEdges(nodes, edges);
  const ends = (edge: Schema["GraphEdge"]): [string, string] => (isBackward(edge) ? [edge.to, edge.from] : [edge.from, edge.to]);
  for (const node of nodes) graph.setNode(node.id, { width: node.lock ? 220 : vertical ? 148 : 188, height: vertical ? 44 : 36 });
  for (const edge of edges) graph.setEdge(...ends(edge), { width: 76, height: 18, labelpos: "c" });
  dagre.layout(graph);
  return {
    id: nodes[0]?.id ?? "",
    deadlocked: nodes.some((node) => node.deadlocked),
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: nodes.map((node) => ({ ...node, ...graph.node(node.id) })),
    edges: edges.map((edge) => {
      const { points, x, y } = graph.edge(...ends(edge));
      return { ...edge, points: isBackward(edge) ? points.toReversed() : points, label: { x, y } };
    }),
  };
}

/** Has half of a cycle laid out against its arrows, which makes it a ring and not a long line. */
function backwardEdges(nodes: Schema["GraphNode"][], edges: Schema["GraphEdge"][]) {
  const cycle = edges.filter((edge) => edge.deadlocked);
  const distances = new Map([[nodes.find((node) => node.deadlocked)?.id, 0]]);
  for (const [id, distance] of distances) {
    const neighbours = cycle.flatMap(({ from, to }) => (from === id ? [to] : to === id ? [from] : []));
    for (const neighbour of neighbours) if (!distances.has(neighbour)) distances.set(neighbour, distance + 1);
  }
  return ({ from, to, deadlocked }: Schema["GraphEdge"]) => deadlocked && (distances.get(from) ?? 0) > (distances.get(to) ?? 0);
}

/** A curve from the first of points to the last, which the others bend. */
export function curve(points: Point[]): string {
  const [first, ...rest] = points;
  const last = rest.pop();
  if (!first || !last) return "";
  const bends = rest.map((point, i) => {
    const next = rest[i + 1];
    const end = next ? { x: (point.x + next.x) / 2, y: (point.y + next.y) / 2 } : last;
    return `Q${point.x},${point.y} ${end.x},${end.y}`;
  });
  return `M${first.x},${first.y} ${bends.join(" ") || `L${last.x},${last.y}`}`;
}
