import { KeyRound, Plus } from "lucide-preact";
import { api, type Schema, unwrap } from "../api/client";
import { usePages } from "../api/queries";
import { signIn, useApp } from "../api/session";
import { dateTime } from "../format";
import { t } from "../i18n";
import { type Question, useAsk } from "../ui/dialog";
import { Field } from "../ui/form";
import { Badge, Card, PageHead, Text } from "../ui/page";
import { Empty } from "../ui/query-states";
import { List } from "../ui/table";
import { revealed } from "./secret";

const asSeen = ({ name, created_at }: Schema["Token"]) => ({ params: { path: { name }, query: { if_created_at: created_at } } });

export function TokensPage() {
  const text = t().tokens;
  const { actor, mayChange } = useApp();
  const pages = usePages(["tokens"], (query) => unwrap(api.GET("/api/v1/tokens", { params: { query } })));
  const [ask, dialog] = useAsk();
  return (
    <>
      <PageHead text={text}>
        {mayChange && (
          <button type="button" class="primary" onClick={() => ask(create())}>
            <Plus /> {text.add}
          </button>
        )}
      </PageHead>
      <Card>
        <List
          pages={pages}
          id={(token) => token.name}
          empty={<Empty Icon={KeyRound} title={text.empty} hint={text.emptyHint} />}
          columns={[
            {
              head: text.name,
              cell: ({ name }) => (
                <>
                  <Text>{name}</Text> {name === actor.name && <small>{text.yours}</small>}
                </>
              ),
            },
            {
              head: text.role,
              cell: ({ role, prefixes }) => (
                <>
                  <Badge tone={role === "operator" ? "accent" : "neutral"}>{t().roles[role]}</Badge>{" "}
                  {prefixes && <Text>{prefixes.join(", ")}</Text>}
                </>
              ),
            },
            { head: text.issued, cell: (token) => dateTime(token.created_at) },
          ]}
          actions={(token) => (
            <>
              <button type="button" class="quiet" onClick={() => ask(reset(token, token.name === actor.name))}>
                {text.reset}
              </button>
              <button type="button" class="quiet risky" onClick={() => ask(remove(token, token.name === actor.name))}>
                {t().common.remove}
              </button>
            </>
          )}
        />
      </Card>
      {dialog}
    </>
  );
}

function create(): Question {
  const text = t().tokens;
  return {
    title: text.add,
    confirm: t().common.create,
    body: (
      <>
        <Field label={text.name} name="name" hint={text.nameHint} />
        <fieldset class="options">
          <legend>{text.role}</legend>
          {(["viewer", "operator", "locker"] as const).map((role) => (
            <label key={role}>
              <input type="radio" name="role" value={role} defaultChecked={role === "viewer"} />
              <strong>{t().roles[role]}</strong>
              <small>{text.roleHints[role]}</small>
            </label>
          ))}
        </fieldset>
        <Field label={text.prefixes} name="prefixes" hint={text.prefixesHint} required={false} />
      </>
    ),
    act: async (fields) => {
      const prefixes = fields
        .text("prefixes")
        .split(/[\s,，]+/)
        .filter(Boolean);
      revealed.value = await unwrap(
        api.POST("/api/v1/tokens", { body: { name: fields.text("name"), role: fields.text("role") as Schema["Role"], prefixes } }),
      );
      return undefined;
    },
  };
}

const reset = (token: Schema["Token"], isOwn: boolean): Question => ({
  title: t().tokens.resetTitle(token.name),
  confirm: t().tokens.reset,
  danger: true,
  body: <p>{t().tokens.resetEffect}</p>,
  act: async () => {
    revealed.value = await unwrap(api.POST("/api/v1/tokens/{name}/reset", asSeen(token)));
    if (isOwn) await signIn(revealed.value.token);
    return undefined;
  },
});

const remove = (token: Schema["Token"], isOwn: boolean): Question => ({
  title: t().tokens.removeTitle(token.name),
  confirm: t().common.remove,
  danger: true,
  body: <p>{isOwn ? t().tokens.removeOwnEffect : t().tokens.removeEffect}</p>,
  act: () => unwrap(api.DELETE("/api/v1/tokens/{name}", asSeen(token))).then(() => t().common.removed),
});
