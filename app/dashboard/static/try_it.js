// A person's own export on Try it. It is kept in this tab of the browser, and sent with each update.
"use strict";

const EXPORT = "export";
const exportField = document.getElementById("export-file");
const exportForm = exportField.form;

function useExport(ratings) {
  ratings ? sessionStorage.setItem(EXPORT, ratings) : sessionStorage.removeItem(EXPORT);
  pageBody = ratings;
  update(() => addressWith(exportForm));
}

async function readExport() {
  const [file] = exportField.files;
  const note = document.getElementById("export-note");
  if (!file) return;
  Object.assign(note, { className: "notice busy", textContent: `Reading ${file.name}…` });
  const { status, html } = await request(exportField.dataset.reader, { method: "POST", body: file });
  exportField.value = ""; // so that the same file can be chosen again
  const answer = status === 200 ? JSON.parse(html) : { refusal: "The file did not get through." };
  Object.assign(note, { className: "notice bad", textContent: answer.refusal ?? "" });
  if (!answer.refusal) useExport(html);
}

exportField.addEventListener("change", readExport);
exportForm.addEventListener("click", ({ target }) => {
  if (target.matches("[data-forget]")) useExport(null);
});
if (sessionStorage.getItem(EXPORT)) useExport(sessionStorage.getItem(EXPORT));
