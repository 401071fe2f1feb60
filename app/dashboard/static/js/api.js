// Requests. The key kept here and the HttpOnly cookie are a session only together (see sessions.py).

// A proxy may serve the dashboard under a path. Every path given here is one of the service's own.
export const ROOT = new URL("../../", import.meta.url);
export const KEY = `blockfit-session${ROOT.pathname.slice(0, -1)}`;

const addressOf = (path) => new URL(`.${path}`, ROOT);
const ownHeaders = () => ({ "Blockfit-Session": localStorage.getItem(KEY), "Blockfit-Address": ROOT.href });

export class Refusal extends Error {
  constructor(detail, status, problem) {
    super(detail);
    Object.assign(this, { status, problem });
  }
}

export const hasSession = () => localStorage.getItem(KEY) !== null;

export async function signIn(secret) {
  const { key } = await (await request("POST", "/session", { headers: { Authorization: `Bearer ${secret}` } })).json();
  localStorage.setItem(KEY, key);
}

export async function signOut() {
  localStorage.removeItem(KEY);
  await request("DELETE", "/session");
}

export async function request(method, path, { headers = {}, ...options } = {}) {
  let response;
  try {
    response = await fetch(addressOf(path), { method, headers: { ...ownHeaders(), ...headers }, ...options });
  } catch (error) {
    throw error.name === "AbortError" ? error : unreachable();
  }
  if (response.ok) return response;
  throw refusal(path, response.status, await response.json().catch(() => null));
}

export const get = async (path, signal) => (await request("GET", path, { signal })).json();

export async function send(method, path, body, { headers, signal } = {}) {
  const options = { body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers }, signal };
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

/** Every item of a paged list. */
export async function all(path, filters = {}) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await get(`${path}?${new URLSearchParams({ ...filters, limit: 500, cursor })}`);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

/** By XMLHttpRequest, as fetch does not tell how much has been sent. */
export function upload(path, form, onProgress) {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", addressOf(path));
    call.responseType = "json";
    for (const [name, value] of Object.entries(ownHeaders())) call.setRequestHeader(name, value);
    call.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    call.onload = () =>
      call.status < 300 ? resolve(call.response) : reject(refusal(path, call.status, call.response));
    call.onerror = () => reject(unreachable());
    call.send(form);
  });
}

/** Without a name, under the one that the service gives it. */
export async function download(path, name) {
  const response = await request("GET", path);
  const [, plain, full] = response.headers.get("Content-Disposition")?.match(/filename="(.*)"(?:.*''(.*))?/) ?? [];
  name ??= full ? decodeURIComponent(full) : plain;
  const url = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** Nodes from HTML that the service has rendered, with users' text escaped. */
export async function fragment(path, signal) {
  const template = document.createElement("template");
  template.innerHTML = await (await request("GET", path, { signal })).text();
  return template.content;
}

/** Call `step` now and again, after as many milliseconds as it returns, until it returns none or the page is left. */
export async function repeat(step, signal) {
  while (!signal.aborted) {
    const pause = document.hidden ? 500 : await step().catch(pauseAfter);
    if (!pause) return;
    await new Promise((resume) => setTimeout(resume, pause));
  }
}

function pauseAfter(error) {
  if (error.status === 0 || error.status === 429 || error.status >= 500) {
    reportError(error);
    return 5000;
  }
  throw error;
}

function refusal(path, status, problem) {
  if (status === 401 && path !== "/session") {
    localStorage.removeItem(KEY);
    dispatchEvent(new Event("sessionended"));
  }
  return new Refusal(problem?.detail ?? `The service answered with the status ${status}.`, status, problem);
}

const unreachable = () => new Refusal("The service cannot be reached. Check that it is running.", 0);
