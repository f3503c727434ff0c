import { ScrollText } from "lucide-preact";
import { api, unwrap } from "../api/client";
import { usePages } from "../api/queries";
import { dateTime } from "../format";
import { lookUp, t } from "../i18n";
import { Worded } from "../ui/messages";
import { Card, PageHead, Text } from "../ui/page";
import { Empty } from "../ui/query-states";
import { List } from "../ui/table";

export function AuditPage() {
  const text = t().audit;
  return (
    <>
      <PageHead text={text} />
      <Card>
        <List
          pages={usePages(["audit"], (query) => unwrap(api.GET("/api/v1/audit", { params: { query } })))}
          id={(entry) => entry.id}
          empty={<Empty Icon={ScrollText} title={text.empty} />}
          columns={[
            { head: text.action, kind: "tight", cell: ({ action }) => <strong>{lookUp(text.actions, action) ?? action}</strong> },
            {
              head: text.target,
              cell: ({ target, detail, message }) => (
                <>
                  <Text code>{target}</Text>
                  <div class="muted small">
                    <Worded message={message} text={detail} />
                  </div>
                </>
              ),
            },
            { head: text.actor, cell: ({ actor }) => <Text>{lookUp(t().actors, actor) ?? actor}</Text> },
            {
              head: text.time,
              kind: "tight",
              cell: ({ at, request_id }) => <span title={request_id && text.request(request_id)}>{dateTime(at)}</span>,
            },
          ]}
        />
      </Card>
    </>
  );
}
