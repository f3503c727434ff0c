import { acquire } from "./dlock.js";

const ARTICLE = "articles/1";
const find = (selector) => document.querySelector(selector);
const say = (text) => (find("#status").textContent = text);
const headers = () => ({ Authorization: `Bearer ${sessionStorage.getItem("token")}` });

let lock;

async function call(url, init = {}) {
  const response = await fetch(url, { ...init, headers: { ...headers(), ...init.headers } });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.title ?? response.statusText);
  return body;
}

function showEditing(editing) {
  find("#text").readOnly = find("#save").hidden = find("#done").hidden = !editing;
  find("#edit").hidden = editing;
  find("#takeOver").hidden = true;
}

async function edit(takeOver) {
  try {
    lock = await acquire(`${ARTICLE}/lock`, { headers, takeOver });
    lock.signal.onabort = () => stop("You no longer have the article. Copy your text before you edit again.");
    find("#text").value = (await call(ARTICLE)).text; // only under the lock is it sure to be the latest
    showEditing(true);
    say("You are editing.");
  } catch ({ holder, message }) {
    await stop(holder?.name ? `${holder.name} has been editing since ${holder.since.toLocaleTimeString()}.` : message);
    find("#takeOver").hidden = !holder?.takeOver;
    find("#takeOver").onclick = () => edit(holder.takeOver);
  }
}

async function stop(reason) {
  showEditing(false);
  await lock?.release();
  say(reason);
}

function save() {
  call(ARTICLE, { method: "PUT", headers: { "Dlock-Ticket": lock.ticket }, body: JSON.stringify({ text: find("#text").value }) }).then(
    () => say("Saved."),
    (error) => say(`Not saved: ${error.message}.`),
  );
}

async function enter() {
  find("#text").value = (await call(ARTICLE)).text;
  find("iframe").src = "admin/locks/#/locks";
  [find("#login").hidden, find("main").hidden] = [true, false];
  say("");
}

find("#edit").onclick = () => edit();
find("#save").onclick = save;
find("#done").onclick = () => stop("Others can edit it now.");
find("#login").onsubmit = (event) => {
  event.preventDefault();
  call("login", { method: "POST", body: new FormData(event.target) })
    .then(({ token }) => sessionStorage.setItem("token", token))
    .then(enter)
    .catch((error) => say(error.message));
};

if (sessionStorage.getItem("token")) await enter().catch(() => {});
find("#login").hidden = !find("main").hidden;
