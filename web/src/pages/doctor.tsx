import { useQuery } from "@tanstack/preact-query";
import { CircleCheck, OctagonAlert, TriangleAlert } from "lucide-preact";
import { api, type Schema, unwrap } from "../api/client";
import { polling } from "../api/queries";
import { lookUp, t } from "../i18n";
import { Badge, Card } from "../ui/page";
import { Loaded } from "../ui/query-states";

const severityStyles = {
  danger: { Icon: OctagonAlert, tone: "danger" },
  warning: { Icon: TriangleAlert, tone: "warning" },
  ok: { Icon: CircleCheck, tone: "good" },
} as const;

export function Doctor() {
  const text = t().doctor;
  const diagnosis = useQuery({ queryKey: ["doctor"], queryFn: () => unwrap(api.GET("/api/v1/doctor")), ...polling() });
  const worst = diagnosis.data?.severity;
  return (
    <Card title={text.title} aside={worst && <Badge tone={severityStyles[worst].tone}>{text.severities[worst]}</Badge>}>
      <Loaded query={diagnosis}>
        {({ findings }) => {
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

function finding({ server, check, severity, detail, fix }: Schema["Finding"]) {
  const text = t().doctor;
  const { Icon, tone } = severityStyles[severity];
  return (
    <div class={`finding ${tone}`}>
      <Icon role="img" aria-label={text.severities[severity]} />
      <div>
        <strong>{lookUp(text.checks, check) ?? check}</strong> <small>{server}</small>
        {severity !== "ok" && <p>{lookUp(text.gists, check)}</p>}
        <p lang="en">{detail}</p>
        {fix && (
          <p class="muted">
            {text.fix}
            <span lang="en">{fix}</span>
          </p>
        )}
      </div>
    </div>
  );
}
