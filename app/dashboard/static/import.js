// The Import page. It runs after script.js, whose `all`, `request` and `addressOf` it uses.
"use strict";

const forms = all("form[data-upload]");
const store = document.getElementById("store");
const latest = new Map(); // each form's last request, so that the answer to an older one is dropped
const meanings = new Map(forms.map((form) => [form, new Map()])); // what was chosen, by column

const fileOf = (form) => form.querySelector("[type=file]").files[0];
const isAccepted = (form) => form.querySelector("[data-accepted]") !== null;

function say(form, text, tone) {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${tone}` });
  notice.textContent = text;
  const old = form.querySelector(".outcome .notice");
  // While a file is checked again its columns stay, and so does the focus among them.
  if (old && tone === "busy") old.replaceWith(notice);
  else form.querySelector(".outcome").replaceChildren(notice);
}

async function send(form, dryRun) {
  const [file, token, outcome] = [fileOf(form), {}, form.querySelector(".outcome")];
  latest.set(form, token);
  if (!file) return outcome.replaceChildren();
  if (file.size > form.dataset.limit) {
    return say(form, "This file is past the size limit. Split it, and import the parts.", "bad");
  }
  say(form, `${dryRun ? "Checking" : "Storing"} ${file.name}…`, "busy");
  const columns = [...meanings.get(form).values()].filter(Boolean).join(",");
  const address = addressOf(form, ["columns", columns], ["dry_run", dryRun], ["name", file.name]);
  const { status, html } = await request(address, { method: "POST", body: file });
  if (latest.get(form) !== token) return;
  if (status !== 200) {
    const cause = status === 413 ? "a proxy on the way finds it too large" : "choose the file again";
    return say(form, `The upload did not get through: ${cause}.`, "bad");
  }
  const [focused, scrolled] = [document.activeElement.id, outcome.querySelector(".scroll")?.scrollLeft];
  outcome.innerHTML = html;
  outcome.querySelector(".scroll")?.scrollTo(scrolled ?? 0, 0);
  document.getElementById(focused)?.focus({ preventScroll: true });
  outcome.querySelector('[data-meaning="?"]')?.scrollIntoView({ block: "nearest", inline: "center" });
  const asked = outcome.querySelector("[data-asks]")?.dataset.asks.split(" ") ?? [];
  const more = form.querySelector(".options");
  more.open ||= asked.some((name) => name && more.querySelector(`[name="${name}"]`));
}

async function check(form) {
  store.disabled = true;
  await send(form, true);
  const chosen = forms.filter(fileOf);
  store.disabled = !(chosen.length && chosen.every(isAccepted));
}

/** A menu's value is an entry of the `columns` option, such as `rating=3`. */
function noteChange(form, field) {
  const chosen = meanings.get(form);
  if (field.matches("[type=file], [name=wide], [name=user], [name=separator], [name=part]")) chosen.clear();
  if (!field.dataset.column) return;
  const [role] = field.value.split("=");
  for (const [column, entry] of chosen) {
    if (role !== "skip" && entry.startsWith(`${role}=`)) chosen.delete(column);
  }
  chosen.set(field.dataset.column, field.value);
}

for (const form of forms) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    noteChange(form, target);
    check(form);
  });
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
  const chosen = forms.filter(fileOf).reverse();
  let last;
  for (last of chosen) {
    await send(last, false);
    if (!last.querySelector("[data-stored]")) break;
    last.reset(); // what was said of this file may not hold for the next
  }
  for (const form of forms) form.inert = false;
  if (store.dataset.then && !forms.some(fileOf)) location.assign(store.dataset.then);
  else last.querySelector(".outcome").scrollIntoView({ block: "center" });
});
