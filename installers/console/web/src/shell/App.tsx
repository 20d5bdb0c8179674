import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { reachable } from "../api/http";
import { discover, kinds } from "../api/kinds";
import { session, signOut } from "../api/session";
import { useStore } from "../model/store";
import { useLoad } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Notice, Waiting } from "../ui/parts";
import { NamespaceChoice } from "./NamespaceChoice";
import { Navigation } from "./Navigation";
import { Page } from "./Page";
import { route } from "./route";
import { SignIn } from "./SignIn";
import { Trials } from "./Trials";

export function App() {
  const now = useStore(session);
  if (now.state === "checking") return <Waiting />;
  return now.state === "in" ? <Shell key={now.user} user={now.user} /> : <SignIn notice={now.notice} retry={now.retry} />;
}

/** Tells the styles how much of the page the banners cover, so that no field is scrolled to beneath them. */
function publishHeight(banners: HTMLElement | null) {
  if (!banners) return;
  const observer = new ResizeObserver(() => document.documentElement.style.setProperty("--banners", `${banners.offsetHeight}px`));
  observer.observe(banners);
  return () => observer.disconnect();
}

function Shell({ user }: { user: string }) {
  const current = useStore(route);
  const known = useStore(kinds);
  const online = useStore(reachable);
  const discovery = useLoad("discovery", discover, 30);
  const [menuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);

  const shown = useRef(current);
  useLayoutEffect(() => {
    if (shown.current === current) return;
    shown.current = current;
    setMenuOpen(false);
    scrollTo(0, 0);
    // The keyboard goes on from the new page, and not from the menu.
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [current]);

  useEffect(() => {
    // A link to the page that is already shown changes no route.
    const close = ({ target }: MouseEvent) => target instanceof Element && target.closest("a") && setMenuOpen(false);
    addEventListener("click", close);
    return () => removeEventListener("click", close);
  }, []);

  return (
    <div class={menuOpen ? "shell menu-open" : "shell"}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <header class="bar">
        <button type="button" class="quiet menu" aria-label="Menu" aria-expanded={menuOpen} onClick={() => setMenuOpen(!menuOpen)}>
          <Icon name={menuOpen ? "close" : "menu"} />
        </button>
        <a class="brand" href="#/" aria-label="Outrigger">
          <img src="icon.svg" alt="" />
          <span>Outrigger</span>
        </a>
        {known && <NamespaceChoice user={user} />}
        <span class="user">{user}</span>
        <button type="button" class="quiet" aria-label="Sign out" onClick={signOut}>
          <Icon name="leave" />
          <span class="wide">Sign out</span>
        </button>
      </header>
      <Navigation kinds={known ?? []} currentId={current.kindId} />
      <div class="page">
        <div class="banners" ref={publishHeight}>
          {!online && <Notice tone="bad">The server does not answer, so this page may be out of date. Still trying.</Notice>}
          {known && <Trials />}
        </div>
        <main ref={main} tabIndex={-1}>
          {known ? <Page route={current} /> : <Waiting error={discovery.error} />}
        </main>
      </div>
    </div>
  );
}
