// The server renders everything. This fetches parts of pages, so that they change without a reload.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
const patiently = () => AbortSignal.timeout(20_000);
const trouble = document.getElementById("trouble");

/** The status and the HTML of an answer. With none to use, the status is 0. */
async function request(address, options) {
  try {
    const response = await fetch(address, options);
    trouble.hidden = response.status < 500;
    if (!response.redirected) return { status: response.status, html: await response.text() };
    location.reload(); // the session has ended
  } catch {
    trouble.hidden = false;
  }
  return { status: 0 };
}

function addressOf(form, ...extras) {
  return `${form.getAttribute("action")}?${new URLSearchParams([...new FormData(form), ...extras])}`;
}

/** This page's address, with the form's fields in place of those that it had. */
function addressWith(form, ...extras) {
  const fields = [...new FormData(form), ...extras];
  const replaced = [...fields.map(([name]) => name), ...(form.dataset.live.match(/\w+/g) ?? [])];
  const kept = [...new URLSearchParams(location.search)].filter(([name]) => !replaced.includes(name));
  const query = new URLSearchParams([...kept, ...fields].filter(([, value]) => value));
  return `${form.getAttribute("action")}?${query}`;
}

/** A group of buttons is one tab stop, within which the arrow keys move. */
function setTabStop(group, stop = group.querySelector("[aria-pressed=true]") ?? group.querySelector("button")) {
  for (const button of all("button", group)) button.tabIndex = button === stop ? 0 : -1;
}

function moveByArrow(event) {
  const group = event.target.closest("[role=toolbar]");
  if (!group || event.altKey || event.metaKey) return;
  const buttons = all("button", group);
  const at = buttons.indexOf(event.target);
  const row = group.closest("li");
  const inRow = (other) => other && all("[role=toolbar] button", other)[at];
  const moves = {
    ArrowLeft: buttons[at - 1],
    ArrowRight: buttons[at + 1],
    ArrowUp: inRow(row?.previousElementSibling),
    ArrowDown: inRow(row?.nextElementSibling),
    Home: buttons[0],
    End: buttons.at(-1),
  };
  if (!(event.key in moves)) return;
  event.preventDefault();
  moves[event.key]?.focus();
}

/** Focus stays on the same control, or else passes to the one that has taken its place. */
function replacePart(part, fresh) {
  const focused = document.activeElement;
  const controls = () => all(`${focused.localName}:not(:disabled)`, part);
  const nameOf = (control) => control.value || control.textContent;
  const at = controls().indexOf(focused);
  if (part.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
  for (const group of all("[role=toolbar]", fresh)) setTabStop(group);
  if (part.isEqualNode(fresh)) return;
  part.replaceChildren(...fresh.childNodes);
  if (at < 0) return;
  const twin = controls().find((control) => nameOf(control) === nameOf(focused));
  const next = twin ?? controls()[at] ?? controls().at(-1) ?? document.querySelector("[type=search]");
  next?.focus({ preventScroll: !focused.closest(".pager") }); // a last page can be much shorter
}

// What to post with each update, on a page whose state is too long for its address.
let pageBody = null;

/** Brings each `data-part` of the page to what it is at `address`. Gives whether that worked. */
async function showParts(address) {
  const posted = pageBody && { method: "POST", body: pageBody };
  const { status, html } = await request(address, { signal: patiently(), ...posted });
  if (status >= 400 && status < 500) {
    sessionStorage.clear(); // or what was refused would be sent again
    location.assign(address);
  }
  if (status !== 200) return false;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of all("[data-part]")) replacePart(part, page.getElementById(part.id));
  return true;
}

let turn = Promise.resolve();

/** Updates run one at a time, since each builds on the fields that the last one brought. */
function update(addressFor, ...extras) {
  const waiting = document.getElementById("waiting");
  turn = turn.then(async () => {
    waiting.hidden = false;
    if (await showParts(addressFor(...extras))) history.replaceState(null, "", addressFor());
    rememberPlace();
  }).catch(reportError).finally(() => (waiting.hidden = true));
}

/** A form that updates the page as its search is typed in, and when it is submitted. */
function makeLive(form) {
  const send = (...extras) => update((...more) => addressWith(form, ...more), ...extras);
  let typing;
  form.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    if (target.type === "search") typing = setTimeout(send, 120);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const button = event.submitter;
    button?.name ? send([button.name, button.value]) : send();
  });
}

function followInPlace(event) {
  const link = event.target.closest(".pager a, a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  update(() => link.href.split("#")[0]);
}

/** A tab marked `data-remember` leads back to where it was left, until the browser's tab closes. */
function rememberPlace() {
  for (const tab of all("a[data-remember]")) {
    if (tab.pathname === location.pathname) sessionStorage.setItem(tab.pathname, location.search);
    tab.search = sessionStorage.getItem(tab.pathname) ?? "";
  }
}

/** Keeps a part current. A 204 means that the whole page is out of date. */
async function follow(part) {
  for (let last; ; ) {
    await pause(1000 * part.dataset.seconds);
    const { status, html } = await request(part.dataset.follow, { signal: patiently() });
    if (status === 204) return location.reload();
    if (status === 200 && html !== last) part.innerHTML = last = html;
  }
}

all("form[data-live]").forEach(makeLive);
all("[data-follow]").forEach(follow);
all("[role=toolbar]").forEach((group) => setTabStop(group));
document.addEventListener("focusin", ({ target }) => {
  const group = target.closest("[role=toolbar]");
  if (group) setTabStop(group, target);
});
document.addEventListener("keydown", moveByArrow);
document.addEventListener("click", followInPlace);
addEventListener("pageshow", rememberPlace);
