import { useRef, useState } from "preact/hooks";
import { api, type Failure, type Schema, unwrap } from "../api/client";
import { queryClient, useLive } from "../api/live";
import { useApp } from "../api/session";
import { dateTime, number } from "../format";
import { lookUp, t } from "../i18n";
import { Field, Form, useForm } from "../ui/form";
import { Card, PageHead, Text } from "../ui/page";
import { Loaded } from "../ui/query-states";
import { toast } from "../ui/toast";

const fields = [
  { name: "unpaid_order_minutes", min: 0, max: 52_560_000 },
  { name: "history_days", min: 1, max: 36_500 },
  { name: "audit_days", min: 1, max: 36_500 },
] as const;

export function SettingsPage() {
  const text = t().settings;
  const { instance } = useApp();
  const settings = useLive(["settings"], () => unwrap(api.GET("/api/v1/settings")));
  return (
    <>
      <PageHead text={text} />
      <div class="halves">
        <Card title={text.shared}>
          <Loaded view={settings}>{(stored) => <SettingsForm stored={stored} />}</Loaded>
        </Card>
        <Card title={t().overview.instance}>
          <div class="padded stack">
            <dl class="facts">
              <dt>{text.identity}</dt>
              <dd>
                <Text>{instance.identity}</Text>
              </dd>
              <dt>{text.backend}</dt>
              <dd>{lookUp(t().backends, instance.backend) ?? instance.backend}</dd>
              <dt>{t().sale.strategy}</dt>
              <dd>{lookUp(t().sale.strategies, instance.strategy ?? "")?.name}</dd>
              <dt>{text.started}</dt>
              <dd>{dateTime(instance.started_at)}</dd>
            </dl>
            <small>{text.fixed}</small>
          </div>
        </Card>
      </div>
    </>
  );
}

/** A press this soon after a save is the same one again. */
const SECOND_PRESS = 1000;

type Settings = Schema["Settings"];

/** A field follows what is stored until it is edited, and says when somebody else has changed it. */
function SettingsForm({ stored }: { stored: Settings }) {
  const text = t().settings;
  const { mayChange } = useApp();
  const [seen, setSeen] = useState(stored);
  const [typed, setTyped] = useState<Partial<Record<keyof Settings, string>>>({});
  const savedAt = useRef(0);

  const form = useForm(async (entered) => {
    // Only what was edited is sent, so that somebody else's change to another field stays.
    const edited = fields.filter(({ name }) => name in typed);
    if (edited.length === 0 && Date.now() < savedAt.current + SECOND_PRESS) return;
    const sent = (edited.length > 0 ? edited : fields).map(({ name }) => name);
    const body = Object.fromEntries(sent.map((name) => [name, entered.number(name)]));
    const query = Object.fromEntries(sent.map((name) => [`if_${name}`, seen[name]]));
    const saved = await unwrap(api.PATCH("/api/v1/settings", { params: { query }, body })).catch((failure: Failure) => {
      const { code, field = "", values } = failure.said;
      if (code === "changed") {
        setSeen({ ...seen, [field]: Number(values?.now) });
        setTyped({ ...typed, [field]: entered.text(field) });
      }
      throw failure;
    });
    queryClient.setQueryData(["settings"], saved);
    setSeen({ ...seen, ...body });
    setTyped({});
    savedAt.current = Date.now();
    toast(t().common.saved);
  });
  return (
    <Form form={form} class="padded stack">
      {fields.map(({ name, ...range }) => (
        <Field
          key={name}
          name={name}
          {...range}
          {...text.fields[name]}
          {...(stored[name] !== seen[name] && { hint: text.changed(number(seen[name]), number(stored[name])), class: "changed" })}
          value={typed[name] ?? String(stored[name])}
          disabled={!mayChange}
          onInput={({ currentTarget }) => {
            if (!(name in typed)) setSeen({ ...seen, [name]: stored[name] });
            setTyped({ ...typed, [name]: currentTarget.value });
          }}
        />
      ))}
      {form.notice}
      {mayChange && (
        <div>
          <button type="submit" class="primary" aria-busy={form.busy}>
            {t().common.save}
          </button>
        </div>
      )}
    </Form>
  );
}
