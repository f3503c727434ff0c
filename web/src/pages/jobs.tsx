import cronstrue from "cronstrue";
import "cronstrue/locales/zh_CN";
import { History } from "lucide-preact";
import { api, type Schema, unwrap } from "../api/client";
import { usePages } from "../api/queries";
import { dateTime, span } from "../format";
import { lookUp, t } from "../i18n";
import { language } from "../preferences";
import { route, setParams } from "../router";
import { type Question, useAsk } from "../ui/dialog";
import { Worded } from "../ui/messages";
import { Badge, Card, Choice, PageHead, Text } from "../ui/page";
import { Empty } from "../ui/query-states";
import { List } from "../ui/table";

const tones = { running: "accent", succeeded: "good", failed: "danger", interrupted: "warning" } as const;

const Status = ({ run }: { run: Schema["Run"] }) => <Badge tone={tones[run.status]}>{t().jobs.statuses[run.status]}</Badge>;

const titleOf = (name: string) => lookUp(t().jobs.names, name) ?? name;

export function JobsPage() {
  const text = t().jobs;
  const jobs = usePages(["jobs"], () => unwrap(api.GET("/api/v1/jobs")));
  const names = jobs.view.data?.items.map((job) => job.name) ?? [];
  const chosen = names.find((name) => name === route.value.params.job) ?? names[0];
  const [ask, dialog] = useAsk();
  return (
    <>
      <PageHead text={text} />
      <Card>
        <List
          pages={jobs}
          id={(job) => job.name}
          empty={null}
          columns={[
            { head: text.job, cell: (job) => <strong>{titleOf(job.name)}</strong> },
            { head: text.schedule, cell: (job) => <Schedule job={job} /> },
            { head: text.next, kind: "tight", cell: (job) => (job.next_at ? dateTime(job.next_at, "long") : text.byHand) },
            { head: text.latest, kind: "tight", cell: (job) => (job.latest_run ? <Status run={job.latest_run} /> : "—") },
          ]}
          actions={(job) => (
            <button type="button" class="quiet" onClick={() => ask(start(job.name))}>
              {text.run}
            </button>
          )}
        />
      </Card>
      {chosen && (
        <Card
          title={text.history}
          aside={
            <Choice
              label={text.job}
              options={names.map((name) => [name, titleOf(name)])}
              value={chosen}
              onChange={(job) => setParams({ job })}
            />
          }
        >
          <Runs name={chosen} />
        </Card>
      )}
      {dialog}
    </>
  );
}

function meaningOf({ schedule, every_ms, time_zone }: Schema["Job"]) {
  if (every_ms) return t().jobs.every(span(every_ms));
  if (!time_zone) return t().jobs.off;
  const line = schedule.replace(/^(CRON_)?TZ=\S+\s+/, "");
  const locale = language.value.replace("-", "_");
  return t().jobs.inZone(cronstrue.toString(line, { locale, use24HourTimeFormat: true, throwExceptionOnParseError: false }), time_zone);
}

const Schedule = ({ job }: { job: Schema["Job"] }) => (
  <>
    {meaningOf(job)}
    <p class="muted">{job.next_at && <Text code>{job.schedule}</Text>}</p>
  </>
);

const start = (name: string): Question => ({
  title: titleOf(name),
  confirm: t().jobs.run,
  body: <p>{t().jobs.runEffect}</p>,
  act: async () => {
    await unwrap(api.POST("/api/v1/jobs/{name}/runs", { params: { path: { name } } }));
    setParams({ job: name });
    return t().jobs.started;
  },
});

function Runs({ name }: { name: string }) {
  const text = t().jobs;
  return (
    <List
      pages={usePages(["runs", name], (query) => unwrap(api.GET("/api/v1/jobs/{name}/runs", { params: { path: { name }, query } })))}
      id={(run) => run.id}
      empty={<Empty Icon={History} title={text.empty} />}
      columns={[
        { head: text.startedAt, kind: "tight", cell: (run) => dateTime(run.started_at) },
        { head: t().orders.status, kind: "tight", cell: (run) => <Status run={run} /> },
        { head: text.startedBy, cell: (run) => <Text>{lookUp(t().actors, run.started_by) ?? run.started_by}</Text> },
        { head: text.report, cell: (run) => <Worded message={run.message} text={run.report} /> },
        {
          head: text.took,
          kind: "number",
          cell: (run) => span(run.ended_at ? Date.parse(run.ended_at) - Date.parse(run.started_at) : null),
        },
      ]}
    />
  );
}
