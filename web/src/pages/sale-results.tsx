import type { Schema } from "../api/client";
import { number, span } from "../format";
import { lookUp, t } from "../i18n";
import { Chart, Swatch } from "../ui/chart";
import { English } from "../ui/messages";
import { Badge, Card } from "../ui/page";
import { Table } from "../ui/table";

export type Run = Schema["Sale"] & { number: number; backend: string };

const colors = { none: "c2", lock: "c0", striped: "c4", optimistic: "c1", atomic: "c5", queue: "c6" };

const colorOf = (run: Run) => colors[run.strategy];
const nameOf = (run: Run) => `#${run.number} ${t().sale.strategies[run.strategy].name}`;
const throughputOf = (run: Run) => ((run.sold + run.sold_out) * 1000) / Math.max(run.took_ms, 0.001);
const slowWaitOf = (run: Run) => run.waits_ms[99] ?? 0;

export function Results({ runs, onClear }: { runs: Run[]; onClear: () => void }) {
  const text = t().sale;
  const most = (of: (run: Run) => number) => Math.max(...runs.map(of));
  const isRepeated = (run: Run) => runs.some((other) => other.strategy === run.strategy && other.number > run.number);
  const clear = (
    <button type="button" class="quiet" onClick={onClear}>
      {text.clear}
    </button>
  );
  return (
    <>
      <Card title={text.results} aside={clear}>
        <Table
          rows={runs}
          id={(run) => String(run.number)}
          columns={[
            {
              head: text.strategy,
              kind: "tight",
              cell: (run) => (
                <>
                  <Swatch color={colorOf(run)} /> <strong>{nameOf(run)}</strong>
                  <p class="muted">{text.plan(run.buyers, lookUp(t().backends, run.backend) ?? run.backend)}</p>
                </>
              ),
            },
            { head: text.check, cell: (run) => <StockCheck run={run} scale={most((run) => Math.max(run.sold, run.stock))} /> },
            {
              head: text.throughput,
              cell: (run) => (
                <>
                  {text.perSecond(number(throughputOf(run)))}
                  <Bar parts={[[throughputOf(run) / most(throughputOf), colorOf(run)]]} />
                </>
              ),
            },
            {
              head: text.waits,
              cell: (run) => (
                <>
                  {span(run.waits_ms[50])} <span class="muted">/</span> {span(slowWaitOf(run))}
                  <Bar parts={[[slowWaitOf(run) / most(slowWaitOf), colorOf(run)]]} />
                </>
              ),
            },
          ]}
        />
      </Card>
      <Card title={text.curve} aside={<small>{text.curveHint}</small>}>
        <div class="padded">
          <Chart
            label={text.curve}
            height={220}
            x={runs[0]?.waits_ms.map((_, percentile) => percentile) ?? []}
            series={runs
              .toReversed()
              .map((run) => ({ name: nameOf(run), color: colorOf(run), dashed: isRepeated(run), values: run.waits_ms }))}
            xRange={[0, 100]}
            xSteps={[10, 25, 50]}
            formatX={(percentile) => `${percentile}%`}
            formatY={span}
          />
        </div>
      </Card>
    </>
  );
}

function StockCheck({ run: { sold, stock, left, failed, failure }, scale }: { run: Run; scale: number }) {
  const text = t().sale;
  const oversold = Math.max(0, sold - stock);
  return (
    <>
      <span class="row">
        {sold + left === stock ? (
          <Badge tone="good">{text.exact}</Badge>
        ) : (
          <Badge tone="danger">{oversold ? text.oversold(number(oversold)) : text.miscounted}</Badge>
        )}
        <small>{text.tally(number(sold), number(stock), number(left))}</small>
      </span>
      <Bar
        parts={[
          [(sold - oversold) / scale, "c3"],
          [oversold / scale, "c2"],
        ]}
      />
      {failed > 0 && (
        <div class="muted small">
          {text.failed(number(failed))} <English>{failure}</English>
        </div>
      )}
    </>
  );
}

const Bar = ({ parts }: { parts: [share: number, color: string][] }) => (
  <div class="bar">
    {parts.map(([share, color]) => (
      <i key={color} style={{ width: `${100 * share}%`, background: `var(--${color})` }} />
    ))}
  </div>
);
