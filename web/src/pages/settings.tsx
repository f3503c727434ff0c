import { useMutation, useQuery } from "@tanstack/preact-query";
import { api, type Schema, unwrap } from "../api/client";
import { useApp } from "../api/session";
import { dateTime } from "../format";
import { lookUp, t } from "../i18n";
import { Field, type Fields, fieldsOf } from "../ui/dialog";
import { Card, PageHead, Text } from "../ui/page";
import { FailureNotice, Loaded } from "../ui/query-states";
import { toast } from "../ui/toast";

const fields = [
  { name: "unpaid_order_minutes", min: 0, max: 52_560_000 },
  { name: "history_days", min: 1, max: 36_500 },
  { name: "audit_days", min: 1, max: 36_500 },
] as const;

export function SettingsPage() {
  const text = t().settings;
  const { instance } = useApp();
  const settings = useQuery({ queryKey: ["settings"], queryFn: () => unwrap(api.GET("/api/v1/settings")), gcTime: 0 });
  return (
    <>
      <PageHead text={text} />
      <div class="halves">
        <Card title={text.shared}>
          <Loaded query={settings}>{(stored) => <SettingsForm key={JSON.stringify(stored)} stored={stored} />}</Loaded>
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

function SettingsForm({ stored }: { stored: Schema["Settings"] }) {
  const { mayChange } = useApp();
  const save = useMutation({
    // Only what was edited is sent, so that somebody else's change to another field stays.
    mutationFn: (form: Fields) => {
      const edited = fields.filter(({ name }) => form.number(name) !== stored[name]);
      return unwrap(api.PATCH("/api/v1/settings", { body: Object.fromEntries(edited.map(({ name }) => [name, form.number(name)])) }));
    },
    onSuccess: () => toast(t().common.saved),
  });
  return (
    <form
      class="padded stack"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(fieldsOf(event.currentTarget));
      }}
    >
      {fields.map((field) => (
        <Field
          key={field.name}
          {...field}
          {...t().settings.fields[field.name]}
          defaultValue={String(stored[field.name])}
          disabled={!mayChange}
        />
      ))}
      {save.error && <FailureNotice failure={save.error} />}
      {mayChange && (
        <div>
          <button type="submit" class="primary" aria-busy={save.isPending}>
            {t().common.save}
          </button>
        </div>
      )}
    </form>
  );
}
