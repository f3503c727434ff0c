// What the list of locks and the drawer both show of a claim, and do to it.
import { api, type Key, type Schema, unwrap } from "../api/client";
import { span } from "../format";
import { t } from "../i18n";
import { keyQuery, keyText } from "../lock-keys";
import type { Question } from "../ui/dialog";
import { Badge, Text } from "../ui/page";

type Claim = Schema["Claim"];

export const Identity = ({ claim }: { claim: Claim }) =>
  claim.foreign ? (
    <span title={t().claims.foreignHint}>{t().claims.foreign}</span>
  ) : (
    <Text>{(claim.ticket && claim.labels?.editor) || (claim.identity ?? "")}</Text>
  );

export function Mode({ claim, holders }: { claim: Claim; holders?: number }) {
  if (claim.foreign) return <>—</>;
  const use = claim.limit && holders ? ` ${holders}/${claim.limit}` : "";
  return <Badge tone={claim.mode === "exclusive" ? "accent" : "neutral"}>{t().claims.modes[claim.mode] + use}</Badge>;
}

export const Warnings = ({ ticket, revoked, deadlocked }: { ticket?: boolean; revoked?: boolean; deadlocked: boolean }) => (
  <>
    {ticket && <Badge tone="neutral">{t().claims.ticket}</Badge>}
    {deadlocked && <Badge tone="danger">{t().claims.deadlocked}</Badge>}
    {revoked && <Badge tone="warning">{t().claims.revoked}</Badge>}
  </>
);

type RevokeProps = {
  lockKey: Key;
  claim: Claim;
  ask: (question: Question) => void;
  /** Takes the confirmation, which is otherwise a toast. */
  tell?: (outcome: string) => void;
};

/** The question names one claim, so a lock that has changed hands meanwhile is left alone. */
export function RevokeButton({ lockKey, claim, ask, tell }: RevokeProps) {
  const text = t().claims;
  const { id } = claim;
  if (!id || claim.revoked) return null;
  const question: Question = {
    title: text.revokeTitle,
    confirm: text.revoke,
    danger: true,
    body: (
      <>
        <dl class="facts">
          <dt>{t().locks.key}</dt>
          <dd class="code">{keyText(lockKey)}</dd>
          <dt>{t().locks.holder}</dt>
          <dd>
            <Identity claim={claim} />
          </dd>
          <dt>{t().locks.heldFor}</dt>
          <dd>{span(claim.age_ms)}</dd>
        </dl>
        <p>{claim.ticket ? text.revokeTicketEffect : text.revokeEffect}</p>
      </>
    ),
    act: async () => {
      await unwrap(api.POST("/api/v1/locks/revoke", keyQuery(lockKey, { claim: id })));
      const outcome = claim.ticket ? text.revokeTicketDone : text.revokeDone;
      return tell ? void tell(outcome) : outcome;
    },
  };
  return (
    <button key={id} type="button" class="quiet risky" onClick={() => ask(question)}>
      {text.revoke}
    </button>
  );
}
