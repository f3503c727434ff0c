import { CircleCheck, LockOpen } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api, type Key, type Schema, unwrap } from "../api/client";
import { useSnapshot } from "../api/queries";
import { useApp } from "../api/session";
import { number, span } from "../format";
import { t } from "../i18n";
import { keyId, keyQuery, keyText, lockHref } from "../lock-keys";
import { setParams } from "../router";
import { Dialog, useAsk } from "../ui/dialog";
import { English } from "../ui/messages";
import { Badge, Text } from "../ui/page";
import { Empty, Loaded, Status } from "../ui/query-states";
import { Identity, Mode, RevokeButton, Warnings } from "./claims";

export function LockDrawer({ lockKey }: { lockKey: Key }) {
  const text = t().locks;
  const { mayChange, instance } = useApp();
  const detail = useSnapshot(["lock", keyId(lockKey)], () => unwrap(api.GET("/api/v1/snapshot/lock", keyQuery(lockKey, {}))));
  const [ask, dialog] = useAsk();
  // After a revocation the next holder takes the same place, so it gets no button until the notice is closed.
  const [revoked, setRevoked] = useState<{ outcome: string; among: Schema["Claim"][] } | undefined>(undefined);
  const mayRevoke = (claim: Schema["Claim"]) => mayChange && (!revoked || revoked.among.some(({ id }) => id === claim.id));
  return (
    <>
      <Dialog drawer title={<span class="code">{keyText(lockKey)}</span>} onClose={() => setParams({ lock: "", bytes: "" })}>
        <Status />
        {revoked && !dialog && <Confirmation outcome={revoked.outcome} onClose={() => setRevoked(undefined)} />}
        <Loaded view={detail}>
          {({ lock }) => {
            if (lock.error)
              return (
                <Empty title={text.unreadable}>
                  <English>{lock.error}</English>
                </Empty>
              );
            if (lock.holder_count + lock.waiter_count === 0) return <Empty Icon={LockOpen} title={text.idle} hint={text.idleHint} />;
            return (
              <>
                <Claims title={text.holders} claims={lock.holders} total={lock.holder_count} ageHead={text.heldFor} none={text.noHolder}>
                  {(claim) =>
                    mayRevoke(claim) && (
                      <RevokeButton
                        lockKey={lock}
                        claim={claim}
                        ask={ask}
                        tell={(outcome) => setRevoked({ outcome, among: lock.holders })}
                      />
                    )
                  }
                </Claims>
                <Claims
                  title={text.queue}
                  claims={lock.waiters}
                  total={lock.waiter_count}
                  ageHead={text.waitedFor}
                  none={instance.lists_waiters ? t().graph.empty : t().graph.unknown}
                />
                <small>{text.timeLeftHint}</small>
              </>
            );
          }}
        </Loaded>
      </Dialog>
      {dialog}
    </>
  );
}

function Confirmation({ outcome, onClose }: { outcome: string; onClose: () => void }) {
  const notice = useRef<HTMLDivElement>(null);
  useEffect(() => notice.current?.focus(), []);
  return (
    <div ref={notice} class="notice good" role="status" tabIndex={-1}>
      <CircleCheck />
      <div>
        <p>
          <strong>{outcome}</strong>
        </p>
        <button type="button" onClick={onClose}>
          {t().common.ok}
        </button>
      </div>
    </div>
  );
}

type ClaimsProps = {
  title: string;
  claims: Schema["Claim"][];
  total: number;
  ageHead: string;
  none: string;
  children?: (claim: Schema["Claim"]) => ComponentChildren;
};

const Claims = ({ title, claims, total, ageHead, none, children: action }: ClaimsProps) => (
  <section class="claims">
    <h3>
      {title} {total > 0 && <Badge>{number(total)}</Badge>}
    </h3>
    {total === 0 && <p class="muted">{none}</p>}
    <ol aria-label={title}>
      {claims.map((claim) => (
        <li key={claim.id}>
          <div class="row">
            <strong>
              <Identity claim={claim} />
            </strong>
            {!claim.foreign && <Mode claim={claim} />}
            <Warnings {...claim} />
            <span class="pushed">{action?.(claim)}</span>
          </div>
          <ClaimFacts claim={claim} ageHead={ageHead} />
        </li>
      ))}
    </ol>
    {total > claims.length && <p class="muted">{t().locks.more(number(total - claims.length))}</p>}
  </section>
);

function ClaimFacts({ claim, ageHead }: { claim: Schema["Claim"]; ageHead: string }) {
  const text = t().locks;
  const fact = (name: ComponentChildren, value: ComponentChildren) => (
    <div>
      <dt>{name}</dt>
      <dd>{value}</dd>
    </div>
  );
  return (
    <>
      <dl>
        {fact(ageHead, span(claim.age_ms))}
        {fact(text.timeLeft, span(claim.time_left_ms))}
        {claim.token && fact(text.token, <span class="code">{claim.token}</span>)}
        {claim.holds &&
          fact(
            text.holds,
            claim.holds.map((key) => (
              <a key={keyId(key)} class="code" href={lockHref(key)}>
                {keyText(key)}
              </a>
            )),
          )}
      </dl>
      {claim.foreign && <small>{t().claims.foreignHint}</small>}
      <div class="row labels">
        {Object.entries(claim.labels ?? {}).map(([name, value]) => (
          <Text key={name} code>{`${name}=${value}`}</Text>
        ))}
      </div>
    </>
  );
}
