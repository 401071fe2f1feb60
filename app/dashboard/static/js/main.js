// Shows the page that the address names after its "#".

import { KEY, ROOT, Refusal, hasSession, signIn, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { dataPage } from "./pages/data.js";
import { homePage } from "./pages/home.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { kindsPage } from "./pages/kinds.js";
import { newJobPage } from "./pages/new-job.js";
import { signInPage } from "./pages/sign-in.js";
import { uploadPage } from "./pages/upload.js";
import { loadState, state } from "./state.js";
import { button, failure, heading, toast } from "./widgets.js";

// Each address, with its page and its entry in the menu. A page is given the address's named parts and its query.
const ROUTES = [
  [/^(\/|\/networks)?$/, homePage, "#/networks"],
  [/^\/(?<collection>networks|surveys)\/upload$/, uploadPage, "#/networks"],
  [/^\/(?<collection>networks|surveys)\/(?<id>[\w-]+)$/, dataPage, "#/networks"],
  [/^\/(?<collection>networks)\/(?<id>[\w-]+)\/add$/, uploadPage, "#/networks"],
  [/^\/new$/, kindsPage, "#/new"],
  [/^\/new\/(?<kind>\w+)$/, newJobPage, "#/new"],
  [/^\/jobs$/, jobsPage, "#/jobs"],
  [/^\/jobs\/(?<id>[\w-]+)$/, jobPage, "#/jobs"],
];
const SPENT_LINK = "That link has been used, or has expired. Sign in with your token.";
const ENDED = "Your session has ended, or its token was revoked. Sign in again.";

const main = document.querySelector("main");
let visit = new AbortController();

async function show(reason) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  main.setAttribute("aria-busy", "true");
  const content = await pageNow(reason, signal).catch(problemPage);
  if (signal.aborted) return;
  fill(main, h(".stack", content)).removeAttribute("aria-busy");
  fill(document.getElementById("toast"));
  showAccount();
  document.title = `${main.querySelector("h1").textContent} · Blockfit`;
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

async function pageNow(reason, signal) {
  if (!(await followSignInLink())) reason = SPENT_LINK;
  if (!hasSession()) {
    state.me = null;
    return signInPage(reason);
  }
  if (!state.me) await loadState();
  const [path, query] = location.hash.slice(1).split("?");
  const [pattern, page, entry] = ROUTES.find(([each]) => each.test(path)) ?? [];
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === entry ? "page" : null;
  if (!page) throw new Refusal("There is no page at this address.", 404);
  return page({ ...path.match(pattern).groups, query: Object.fromEntries(new URLSearchParams(query)), signal });
}

/** False if the address has a code that does not sign in. */
async function followSignInLink() {
  const code = location.hash.match(/^#sign-in=([\w-]+)/)?.[1];
  if (!code) return true;
  history.replaceState(null, "", ROOT);
  try {
    await signIn(code);
  } catch (error) {
    if (error.status === 401) return false;
    throw error;
  }
  state.me = null;
  return true;
}

function problemPage(error) {
  if (!(error instanceof Refusal)) reportError(error);
  const title = error.status === 404 ? "Not found" : "This page cannot be shown";
  return [heading(title), failure(error.message), h("p", h("a", { href: "#/networks" }, "Go to your data"))];
}

function showAccount() {
  const leave = () => signOut().finally(show);
  const who = state.me && h("span", state.me.name, state.me.read_only && " (read-only)");
  document.querySelector("nav").hidden = !who;
  fill(document.getElementById("account"), who && [who, button("Sign out", leave, ".link")]);
}

/** A refusal is the user's to read. Any other error is a fault here, and stays in the console too. */
function onError(event) {
  const error = event.reason ?? event.error;
  if (error instanceof Refusal || error?.name === "AbortError") event.preventDefault();
  if (error && error.name !== "AbortError" && error.status !== 401) toast(error.message);
}

addEventListener("hashchange", () => show());
addEventListener("sessionended", () => show(ENDED));
addEventListener("storage", ({ key }) => (key ?? KEY) === KEY && location.reload()); // another tab signed in or out
addEventListener("error", onError);
addEventListener("unhandledrejection", onError);
show();
