// Saving the target, and the commands that do the same.

import { post } from "./api.js";
import { $, toast, write } from "./dom.js";

export async function save(replace = false) {
  const answer = await post("save", { replace }).catch(toast);
  if (!answer) return;
  write("saved-title", answer.saved ? "Saved" : "Not saved yet");
  write("target-path", answer.target);
  write("boxes-path", answer.boxes);
  write("learn-command", answer.learn);
  write("search-command", answer.search);
  $("taken").hidden = $("replace").hidden = answer.saved;
  $("commands").hidden = !answer.saved;
  if (!$("saved").open) $("saved").showModal();
}

$("replace").onclick = () => save(true);

for (const button of document.querySelectorAll("[data-copies]")) {
  button.onclick = async () => {
    const command = $(button.dataset.copies);
    getSelection().selectAllChildren(command); // for Ctrl+C, should the browser refuse
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}
