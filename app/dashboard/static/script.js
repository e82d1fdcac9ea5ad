// The server renders everything. This fetches parts of pages, so that they change without a reload.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** The status and the HTML of an answer. With none to use, the status is 0. */
async function request(address, options) {
  const trouble = document.getElementById("trouble");
  try {
    const response = await fetch(address, options);
    trouble.hidden = true;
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

/** A form that updates each `data-part` of the page as it is typed in or submitted. */
function makeLive(form) {
  let turn = Promise.resolve();
  let typing;

  async function update(extras) {
    const address = addressOf(form, ...extras);
    const { status, html } = await request(address);
    if (status === 0) return;
    if (status !== 200) return location.assign(address);
    const page = new DOMParser().parseFromString(html, "text/html");
    const focused = document.activeElement;
    for (const part of all("[data-part]")) {
      const fresh = page.getElementById(part.id);
      if (part.querySelector("details[open]")) fresh.querySelector("details")?.setAttribute("open", "");
      if (!part.isEqualNode(fresh)) part.replaceChildren(...fresh.childNodes);
    }
    if (!focused.isConnected) {
      const twin = all("button", form).find((button) => button.value === focused.value);
      (twin ?? form.elements.q).focus({ preventScroll: true });
    }
    history.replaceState(null, "", addressOf(form));
  }

  // One at a time, since each builds on the fields that the last one brought.
  const queue = (...extras) => (turn = turn.then(() => update(extras)).catch(reportError));

  form.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(queue, 120);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const button = event.submitter;
    button?.name ? queue([button.name, button.value]) : queue();
  });
}

/** Shows a job's progress, and reloads the page when the job has ended. */
async function follow(part) {
  for (;;) {
    await pause(500);
    const { status, html } = await request(part.dataset.follow);
    if (status === 204) return location.reload();
    if (status === 200) part.innerHTML = html;
  }
}

/** Checks each file as soon as it or an option changes, and stores them all on request. */
function offerUploads(forms, store) {
  const fileOf = (form) => form.querySelector("[type=file]").files[0];
  const isAccepted = (form) => form.querySelector("[data-accepted]") !== null;
  const latest = new Map();

  function say(form, text, tone) {
    const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}` });
    notice.textContent = text;
    form.querySelector(".outcome").replaceChildren(notice);
  }

  async function send(form, dryRun) {
    const file = fileOf(form);
    const token = {};
    latest.set(form, token);
    if (!file) return form.querySelector(".outcome").replaceChildren();
    if (file.size > form.dataset.limit) {
      return say(form, "This file is past the size limit. Split it, and import the parts.", "bad");
    }
    say(form, `${dryRun ? "Checking" : "Storing"} ${file.name}…`, "busy");
    const address = addressOf(form, ["dry_run", dryRun], ["name", file.name]);
    const { status, html } = await request(address, { method: "POST", body: file });
    if (latest.get(form) !== token) return;
    if (status !== 200) {
      const cause = status === 413 ? "a proxy on the way finds it too large" : "choose the file again";
      return say(form, `The upload did not get through: ${cause}.`, "bad");
    }
    form.querySelector(".outcome").innerHTML = html;
    if (form.querySelector("[data-needs-options]")) form.querySelector(".options").open = true;
  }

  async function check(form) {
    store.disabled = true;
    await send(form, true);
    const chosen = forms.filter(fileOf);
    store.disabled = !(chosen.length && chosen.every(isAccepted));
  }

  for (const form of forms) {
    form.addEventListener("change", () => check(form));
    form.addEventListener("click", ({ target }) => {
      if (target.type === "file") target.value = ""; // or the same file, mended, is no change
      if (target.matches("[type=file], [data-again]")) check(form);
    });
    if (fileOf(form)) check(form); // a browser may bring it back after a reload
  }
  store.addEventListener("click", async () => {
    store.disabled = true;
    for (const form of forms) form.inert = true;
    // The catalogue goes first: training starts once ratings or events are in, and needs it.
    let stored = true;
    for (const form of forms.filter(fileOf).reverse()) {
      if (stored) await send(form, false);
      stored &&= isAccepted(form);
    }
    for (const form of forms) form.inert = false;
    if (stored) location.assign(store.dataset.then);
  });
}

all("form[data-live]").forEach(makeLive);
all("[data-follow]").forEach(follow);
all("#store").forEach((store) => offerUploads(all("form[data-upload]"), store));
