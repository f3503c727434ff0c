import { CircleCheck, OctagonAlert, TriangleAlert } from "lucide-preact";
import { api, Failure, type Schema, unwrap } from "../api/client";
import { useLive } from "../api/live";
import { useSummary } from "../api/queries";
import { clock } from "../format";
import { lookUp, t } from "../i18n";
import { Worded } from "../ui/messages";
import { Badge, Card } from "../ui/page";
import { Loaded } from "../ui/query-states";

const severityStyles = {
  danger: { Icon: OctagonAlert, tone: "danger" },
  warning: { Icon: TriangleAlert, tone: "warning" },
  ok: { Icon: CircleCheck, tone: "good" },
} as const;

export function Doctor() {
  const text = t().doctor;
  const read = useLive(["doctor"], () => unwrap(api.GET("/api/v1/doctor")));
  const { data } = read;

  // A doctor takes a while to give up on a store that does not answer, and what it found before that no longer holds.
  const store = useSummary().trouble;
  const isOutdated = store instanceof Failure && store.kind === "store-unavailable" && data?.severity !== "danger";
  const trouble = read.trouble ?? (isOutdated ? store : undefined);
  const verdict =
    data &&
    (trouble ? <Badge>{text.unknown}</Badge> : <Badge tone={severityStyles[data.severity].tone}>{text.severities[data.severity]}</Badge>);
  return (
    <Card title={text.title} aside={verdict}>
      <Loaded view={{ ...read, trouble, asOf: data && Date.parse(data.at) }}>
        {({ at, findings }) => {
          const those = (severity: Schema["Severity"]) => merged(findings).filter((finding) => finding.severity === severity);
          return (
            <div class="findings">
              {[...those("danger"), ...those("warning")].map(finding)}
              {those("ok").length > 0 && (
                <details>
                  <summary>{text.passed(those("ok").length)}</summary>
                  {those("ok").map(finding)}
                </details>
              )}
              <small>{text.checkedAt(clock(at))}</small>
            </div>
          );
        }}
      </Loaded>
    </Card>
  );
}

/** Gives what several servers have in common once. */
function merged(findings: Schema["Finding"][]) {
  const alike = new Map<string, Schema["Finding"]>();
  for (const { server, ...rest } of findings) {
    const what = JSON.stringify(rest);
    alike.set(what, { ...rest, server: [alike.get(what)?.server, server].filter(Boolean).join(", ") });
  }
  return [...alike.values()];
}

function finding({ server, check, severity, detail, fix, code, fix_code, values }: Schema["Finding"]) {
  const text = t().doctor;
  const { Icon, tone } = severityStyles[severity];
  return (
    <div class={`finding ${tone}`}>
      <Icon role="img" aria-label={text.severities[severity]} />
      <div>
        <strong>{lookUp(text.checks, check) ?? check}</strong> <small>{server}</small>
        <div>
          <Worded message={{ code, values }} text={detail} gist={severity === "ok" ? undefined : lookUp(text.gists, check)} />
        </div>
        {fix && (
          <div class="muted fix">
            {text.fix}
            <Worded message={{ code: fix_code, values: { ...values, cause: "" } }} text={fix} />
          </div>
        )}
      </div>
    </div>
  );
}
