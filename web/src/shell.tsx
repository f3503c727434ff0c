import { Briefcase, Gauge, KeyRound, Lock, LogOut, Menu, Package, Receipt, ScrollText, Settings, Workflow, X, Zap } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schema } from "./api/client";
import { setPaused } from "./api/live";
import { isMounted } from "./api/mounting";
import { type Instance, useInstances, useSummary } from "./api/queries";
import { type App, AppContext, signOut, useApp } from "./api/session";
import { t } from "./i18n";
import { keyId, openKey } from "./lock-keys";
import { AuditPage } from "./pages/audit";
import { GraphPage } from "./pages/graph";
import { JobsPage } from "./pages/jobs";
import { LockDrawer } from "./pages/lock-drawer";
import { LocksPage } from "./pages/locks";
import { OrdersPage } from "./pages/orders";
import { OverviewPage } from "./pages/overview";
import { ProductsPage } from "./pages/products";
import { QueuedOutcomes } from "./pages/queued-orders";
import { SalePage } from "./pages/sale";
import { SettingsPage } from "./pages/settings";
import { TokensPage } from "./pages/tokens";
import { href, route } from "./router";
import { Brand, Preferences } from "./ui/brand";
import { useAction } from "./ui/form";
import { Empty, Loaded, Status } from "./ui/query-states";
import { rowsAreHeld } from "./ui/table";
import { Toasts, toast } from "./ui/toast";

const always = () => true;
const standalone = () => !isMounted;
const withShop = ({ instance }: App) => instance.shop;
const withSales = ({ instance, mayChange }: App) => instance.shop && instance.demo && mayChange;

const pages = [
  { name: "overview", group: "locks", Icon: Gauge, Page: OverviewPage, shows: always },
  { name: "locks", group: "locks", Icon: Lock, Page: LocksPage, shows: always },
  { name: "graph", group: "locks", Icon: Workflow, Page: GraphPage, shows: always },
  { name: "sale", group: "shop", Icon: Zap, Page: SalePage, shows: withSales },
  { name: "products", group: "shop", Icon: Package, Page: ProductsPage, shows: withShop },
  { name: "orders", group: "shop", Icon: Receipt, Page: OrdersPage, shows: withShop },
  { name: "jobs", group: "shop", Icon: Briefcase, Page: JobsPage, shows: withShop },
  { name: "settings", group: "shop", Icon: Settings, Page: SettingsPage, shows: withShop },
  { name: "tokens", group: "access", Icon: KeyRound, Page: TokensPage, shows: standalone },
  { name: "audit", group: "access", Icon: ScrollText, Page: AuditPage, shows: standalone },
] as const;

export function Shell({ actor }: { actor: Schema["Actor"] }) {
  const instances = useInstances();
  useSummary(); // so that every page shows an outage of the store
  return (
    <Loaded view={instances} quiet>
      {(known) => (
        <AppContext value={{ actor, mayChange: actor.role === "operator", instance: known[0] as Instance }}>
          <Frame />
        </AppContext>
      )}
    </Loaded>
  );
}

function Frame() {
  const app = useApp();
  const name = route.value.page;
  const page = pages.find((page) => page.name === name && page.shows(app));
  const title = page ? t()[page.name].title : t().shell.noPage;
  const key = openKey();
  const main = useRef<HTMLElement>(null);
  const shownPage = useRef(name);

  useEffect(() => {
    document.title = `${title} · dlock`;
  }, [title]);
  useEffect(() => () => setPaused(false), [name]); // a pause ends with its page, and so with the session
  useEffect(() => {
    if (shownPage.current === name) return;
    shownPage.current = name;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [name]);

  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        {t().shell.skip}
      </button>
      <Sidebar />
      <main ref={main} tabIndex={-1}>
        <Status note={rowsAreHeld.value ? t().states.held : undefined} />
        {page ? <page.Page /> : <Empty title={title} hint={t().shell.noPageHint} />}
      </main>
      {key && <LockDrawer key={keyId(key)} lockKey={key} />}
      <QueuedOutcomes />
      <Toasts />
    </div>
  );
}

function Sidebar() {
  const app = useApp();
  const [open, setOpen] = useState(false);
  const leave = useAction(() => signOut().catch(() => toast(t().shell.signOutFailed, true)));
  const onChosen = () => {
    setOpen(false);
    document.querySelector("main")?.focus({ preventScroll: true }); // on a phone the link is now hidden
  };
  const shown = pages.filter((page) => page.shows(app));
  return (
    <header class="sidebar" data-open={open}>
      <div class="sidebar-top">
        <Brand />
        {app.instance.demo && <span class="badge accent">{t().shell.demo}</span>}
        <button type="button" class="icon menu" aria-label={t().shell.menu} aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? <X /> : <Menu />}
        </button>
      </div>
      <nav>
        {[...new Set(shown.map((page) => page.group))].map((group) => (
          <div key={group}>
            <p>{t().shell.groups[group]}</p>
            {shown
              .filter((page) => page.group === group)
              .map(({ name, Icon }) => (
                <a key={name} href={href(name)} aria-current={name === route.value.page && "page"} onClick={onChosen}>
                  <Icon /> {t()[name].title}
                </a>
              ))}
          </div>
        ))}
      </nav>
      <div class="sidebar-foot">
        <Preferences />
        <div class="account">
          <span>
            <bdi>{app.actor.name}</bdi>
            <small>{t().roles[app.actor.role]}</small>
          </span>
          {!isMounted && (
            <button type="button" class="icon" aria-label={t().shell.signOut} title={t().shell.signOut} onClick={() => leave.run()}>
              <LogOut />
            </button>
          )}
        </div>
      </div>
    </header>
  );
}
