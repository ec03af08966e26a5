// Saving the target, and the commands that use it.

import { post } from "./api.js";
import { $, toast, waitFor, write } from "./dom.js";

export async function save(state, force = false) {
  const answer = await waitFor("Learning and saving the target…", post("save", { force })).catch(toast);
  if (!answer) return;
  write("saved-title", answer.saved ? "Saved" : "Not saved yet");
  write("target-path", answer.target);
  write("boxes-path", answer.boxes);
  for (const [name, command] of Object.entries(answer.commands)) write(`${name}-command`, command);
  const frames = state.totals.frames ? ", and it counts in every frame of a video" : "";
  const others = state.totals.leavesOut ? " It may also read files that this page leaves out." : "";
  write("count-note", `It finds what this page finds, but does not know your answers${frames}.${others}`);
  $("learn-note").hidden = state.target?.isOwnThreshold ?? true;
  $("taken").hidden = $("replace").hidden = answer.saved;
  $("commands").hidden = !answer.saved;
  $("replace").onclick = () => save(state, true);
  if (!$("saved").open) $("saved").showModal();
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.onclick = async () => {
    const command = $(button.dataset.copies);
    getSelection().selectAllChildren(command); // for Ctrl+C, should the browser refuse
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}
