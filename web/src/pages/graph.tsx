import { CircleCheck, Cpu, Lock } from "lucide-preact";
import { useId, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { api, type Schema, unwrap } from "../api/client";
import { useSnapshot } from "../api/queries";
import { useApp } from "../api/session";
import { clock, number, span, visible } from "../format";
import { t } from "../i18n";
import { keyText, lockHref } from "../lock-keys";
import { isNarrow } from "../preferences";
import { Badge, Card, PageHead } from "../ui/page";
import { Empty, Loaded } from "../ui/query-states";
import { curve, type Subgraph, subgraphsOf } from "./graph-layout";

export function GraphPage() {
  const text = t().graph;
  const knowsWaiters = useApp().instance.lists_waiters;
  const graph = useSnapshot(["graph"], () => unwrap(api.GET("/api/v1/snapshot/graph")));
  const subgraphs = useMemo(() => (graph.data ? subgraphsOf(graph.data, isNarrow.value) : []), [graph.data, isNarrow.value]);
  const deadlocks = useMemo(() => (graph.data ? recentDeadlocks(graph.data, subgraphs) : []), [subgraphs]);
  return (
    <>
      <PageHead text={text} />
      <Loaded view={graph}>
        {({ omitted }) =>
          subgraphs.length + deadlocks.length === 0 ? (
            <Card>
              {knowsWaiters ? (
                <Empty Icon={CircleCheck} title={text.empty} hint={text.emptyHint} />
              ) : (
                <Empty title={text.unknown} hint={text.unknownHint} />
              )}
            </Card>
          ) : (
            <>
              <div class="legend arrows">
                <span>
                  <i class="waits" /> {text.legend.waits}
                </span>
                <span>
                  <i /> {text.legend.held}
                </span>
                <span>
                  <i class="deadlocked" /> {text.legend.deadlocked}
                </span>
              </div>
              {deadlocks.map((deadlock) => (
                <Drawing key={`deadlock ${deadlock.subgraph.id}`} {...deadlock} />
              ))}
              {subgraphs.map((subgraph) => !subgraph.deadlocked && <Drawing key={subgraph.id} subgraph={subgraph} />)}
              {omitted > 0 && <p class="muted">{text.omitted(number(omitted))}</p>}
            </>
          )
        }
      </Loaded>
    </>
  );
}

const KEEP_DEADLOCKS = 60_000;

/** By their first lock. The service keeps them too, but behind a load balancer only one instance may have seen each. */
const seen = new Map<string, { subgraph: Subgraph; at: number }>();

function recentDeadlocks(graph: Schema["Graph"], current: Subgraph[]) {
  const now = Date.parse(graph.at);
  const note = (subgraphs: Subgraph[], at: number) => {
    for (const subgraph of subgraphs)
      if (subgraph.deadlocked && at >= (seen.get(subgraph.id)?.at ?? 0)) seen.set(subgraph.id, { subgraph, at });
  };
  for (const earlier of graph.earlier ?? []) note(subgraphsOf(earlier, isNarrow.value), Date.parse(earlier.at));
  note(current, now);
  for (const [id, { at }] of seen) if (now - at > KEEP_DEADLOCKS) seen.delete(id);
  return [...seen.values()].map(({ subgraph, at }) => ({ subgraph, lastSeen: at === now ? undefined : at }));
}

function nameOf(node: Subgraph["nodes"][number]): string {
  if (node.lock) return keyText(node.lock);
  if (node.others) return t().graph.others;
  return node.foreign ? t().claims.foreign : visible(node.identity ?? "");
}

/** Boxes are HTML over an SVG of arrows, so that long names are cut and links work as anywhere else. */
function Drawing({ subgraph: { nodes, edges, width, height, deadlocked }, lastSeen }: { subgraph: Subgraph; lastSeen?: number }) {
  const text = t().graph;
  const pan = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => pan.current?.scrollTo((pan.current.scrollWidth - pan.current.clientWidth) / 2, 0), [width]);
  const marker = useId();
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const arrows = edges.map((edge) => {
    const [from, to] = [edge.from, edge.to].map((id) => byId.get(id) as Subgraph["nodes"][number]);
    const waits = !from?.lock;
    return { ...edge, waits, sentence: from && to && (waits ? text.waitsFor : text.heldBy)(nameOf(from), nameOf(to)) };
  });
  return (
    <section class={`card subgraph ${lastSeen ? "over" : deadlocked ? "deadlocked" : ""}`}>
      {deadlocked && (
        <p class="row">
          <Badge tone={lastSeen ? "good" : "danger"}>{lastSeen ? text.over : text.cycle}</Badge>
          <small>{lastSeen ? text.overHint(clock(lastSeen)) : text.cycleHint}</small>
        </p>
      )}
      <div ref={pan} class="pan">
        <div style={{ width: `${width}px`, height: `${height}px` }}>
          <svg width={width} height={height} role="img" aria-label={arrows.map((arrow) => arrow.sentence).join(" ")}>
            {["plain", "deadlocked"].map((kind) => (
              <marker
                key={kind}
                id={marker + kind}
                class={kind}
                markerUnits="userSpaceOnUse"
                markerWidth={9}
                markerHeight={10}
                refX={8}
                refY={5}
                orient="auto"
              >
                <path d="M0,0.5 L9,5 L0,9.5 z" />
              </marker>
            ))}
            {arrows.map(({ from, to, points, waits, deadlocked }) => (
              <path
                key={from + to}
                class={`arrow ${waits ? "waits" : ""} ${deadlocked ? "deadlocked" : ""}`}
                d={curve(points)}
                marker-end={`url(#${marker}${deadlocked ? "deadlocked" : "plain"})`}
              />
            ))}
          </svg>
          {arrows.map(({ from, to, label, age_ms, calls }) => (
            <small key={from + to} class="arrow-label" style={{ left: `${label.x}px`, top: `${label.y}px` }}>
              {calls > 1 && <b>{number(calls)}× </b>}
              {span(age_ms)}
            </small>
          ))}
          {nodes.map((node) => {
            const box = {
              class: `node ${node.deadlocked ? "deadlocked" : ""}`,
              title: nameOf(node),
              style: { left: `${node.x}px`, top: `${node.y}px`, width: `${node.width}px`, height: `${node.height}px` },
            };
            return node.lock ? (
              <a key={node.id} {...box} href={lockHref(node.lock)}>
                <Lock /> <bdi class="code">{box.title}</bdi>
              </a>
            ) : (
              <span key={node.id} {...box}>
                <Cpu /> <bdi>{box.title}</bdi>
              </span>
            );
          })}
        </div>
      </div>
    </section>
  );
}
